package learn

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

const (
	sharedMemory = "/dev/shm"
	processes    = "/proc"
)

var (
	terminalName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(/dev/pts/|/dev/ttys)\d+$`) })
	// The first process is the same in every run.
	processFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/proc/([2-9]|\d\d+)(/|$)`) })
)

func (a access) isOnTerminal() bool { return terminalName().MatchString(a.subject.Path) }

func (a access) isOnProcess() bool { return processFolder().MatchString(a.subject.Path) }

// isNumbered is true of a file that the next run will know by another number or name.
func (a access) isNumbered() bool {
	return a.isOnTerminal() || a.isOnProcess() || a.subject.Own && a.subject.Socket == nil
}

// numberedIn is the directory that holds all such files.
func (a access) numberedIn() string {
	if a.isOnProcess() {
		return processes
	}
	return path.Dir(a.subject.Path)
}

// markOwn marks the subjects that the run itself made, as the broker will when it enforces the profile.
func (r *Run) markOwn() {
	made, listened := r.made(), map[uint16]bool{}
	for _, a := range r.accesses {
		if socket := a.subject.Socket; socket != nil && a.operation == "network-inbound" {
			listened[socket.Local.Port()] = true
		}
	}
	makesTerminals := r.touches("/dev/ptmx") || r.touches("/dev/pts/ptmx")
	for i, a := range r.accesses {
		name, own := a.subject.Path, false
		switch {
		case a.isOnTerminal():
			own = makesTerminals && !isOurTerminal(name)
			r.accesses[i].subject.Vnode = policy.TTY
		case host.OS() != "linux":
		case a.isOnProcess():
			// The run's processes have all ended by now.
			_, err := os.Lstat(processFolder().FindString(name))
			own = err != nil
		case a.subject.Socket == nil:
			own = path.Dir(name) == sharedMemory && made[name] && a.subject.Vnode == policy.RegularFile
		case a.operation == policy.Outbound && name != "":
			own = made[name]
		case a.operation == policy.Outbound:
			own = a.isStream() && !a.goesElsewhere() && listened[a.subject.Socket.Remote.Port()]
		}
		r.accesses[i].subject.Own = own
	}
}

// isOurTerminal reports whether learn itself runs on a terminal.
func isOurTerminal(name string) bool {
	info, err := os.Stat(name)
	return err == nil && slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout, os.Stderr}, func(file *os.File) bool {
		ours, err := file.Stat()
		return err == nil && os.SameFile(info, ours)
	})
}

// processPattern matches the same file of any process, and any of its threads or descriptors.
func processPattern(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if parts[i] = regexp.QuoteMeta(part); part != "" && strings.Trim(part, "0123456789") == "" {
			parts[i] = "[0-9]+"
		}
	}
	return "^" + strings.Join(parts, "/") + "$"
}
