package policy

import "slices"

// An Action is one thing that a system call does, in no policy language's
// terms. Each front end has a table from actions to the operations that they
// need, and prediction and enforcement both go through that table.
type Action uint8

// The actions. A call may be several: opening a new file to write it is Create
// and Write.
const (
	Lookup     Action = iota // resolve a path, whether or not it exists
	Follow                   // pass through a symbolic link
	Exists                   // access(F_OK)
	Stat                     // stat, readlink, chdir
	Read                     // open to read, list a directory
	Write                    // open to write
	Truncate                 // truncate by path
	Create                   // make a file, directory or symbolic link
	Reopen                   // open with O_CREAT a file that exists
	Mknod                    // make a FIFO or a device
	Remove                   // unlink, rmdir, or replace by rename
	RenameFrom               // the old name of a rename
	RenameTo                 // its new name
	LinkFrom                 // the existing name of a hard link
	LinkTo                   // its new name
	Chmod
	SetID // give a file a set-id bit
	Chown
	SetTimes
	SetFlags
	ReadXattr
	WriteXattr
	Ioctl       // control a device
	Exec        // execve
	Interpreter // run as the interpreter of a #! script
	MapExec     // map anonymous executable memory
	MapFile     // map a file as executable, as loading a library does
	Fork
	Signal
	OpenSocket   // make an internet or unix socket
	SystemSocket // make a socket of any other domain
	Connect      // connect, or send to an address
	Bind
	Listen
	ReadSysctl
	WriteSysctl
	MachLookup
	SharedMemory // the three kinds of System V IPC
	Semaphore
	MessageQueue
	Reshape // change what paths lead to: chroot, mount, unmount, or make a device

	// ActionCount is the number of actions.
	ActionCount
)

var actionNames = [ActionCount]string{
	"Lookup", "Follow", "Exists", "Stat", "Read", "Write", "Truncate", "Create", "Reopen", "Mknod", "Remove", "RenameFrom",
	"RenameTo", "LinkFrom", "LinkTo", "Chmod", "SetID", "Chown", "SetTimes", "SetFlags", "ReadXattr", "WriteXattr", "Ioctl",
	"Exec", "Interpreter", "MapExec", "MapFile", "Fork", "Signal", "OpenSocket", "SystemSocket", "Connect", "Bind", "Listen",
	"ReadSysctl", "WriteSysctl", "MachLookup", "SharedMemory", "Semaphore", "MessageQueue", "Reshape",
}

func (a Action) String() string { return actionNames[a] }

// ActionNamed is the inverse of [Action.String].
func ActionNamed(name string) (Action, bool) {
	i := slices.Index(actionNames[:], name)
	return Action(max(i, 0)), i >= 0
}
