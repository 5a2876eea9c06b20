//go:build linux

package floor

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

const trap = seccomp.Trap

// traps lists the calls that are trapped whole, by the actions that need them.
var traps = [...]struct {
	actions []policy.Action
	kinds   []calls.Kind
}{
	{[]policy.Action{policy.Stat}, []calls.Kind{calls.Stat, calls.Statx, calls.Statfs, calls.Readlink, calls.Chdir}},
	{[]policy.Action{policy.Exists}, []calls.Kind{calls.Access}},
	{[]policy.Action{policy.Read}, []calls.Kind{calls.Watch}},
	{[]policy.Action{policy.ReadXattr}, []calls.Kind{calls.GetXattr, calls.ListXattr}},
	{[]policy.Action{policy.WriteXattr}, []calls.Kind{calls.SetXattr, calls.RemoveXattr}},
	{[]policy.Action{policy.Create}, []calls.Kind{calls.Mkdir, calls.Mknod, calls.Symlink}},
	{[]policy.Action{policy.Mknod}, []calls.Kind{calls.Mknod}},
	{[]policy.Action{policy.Remove}, []calls.Kind{calls.Unlink, calls.Rename}},
	{[]policy.Action{policy.RenameFrom, policy.RenameTo}, []calls.Kind{calls.Rename}},
	{[]policy.Action{policy.LinkFrom, policy.LinkTo}, []calls.Kind{calls.Link}},
	{[]policy.Action{policy.Chmod}, []calls.Kind{calls.Chmod, calls.SetXattr}},
	{[]policy.Action{policy.Chown}, []calls.Kind{calls.Chown}},
	{[]policy.Action{policy.SetTimes}, []calls.Kind{calls.Utime, calls.Utimes, calls.Utimens}},
	{[]policy.Action{policy.Truncate}, []calls.Kind{calls.Truncate}},
	{[]policy.Action{policy.Exec, policy.Interpreter}, []calls.Kind{calls.Exec}},
	{[]policy.Action{policy.Signal}, []calls.Kind{calls.Kill, calls.ThreadKill, calls.PidfdKill}},
	{[]policy.Action{policy.OpenSocket}, []calls.Kind{calls.Socket}},
	{[]policy.Action{policy.Connect}, []calls.Kind{calls.Connect, calls.SendTo, calls.SendMsg, calls.SendMmsg}},
	{[]policy.Action{policy.Bind, policy.Listen}, []calls.Kind{calls.Bind, calls.Listen}},
	// The address of a unix socket is a path.
	{[]policy.Action{policy.Lookup, policy.Follow}, []calls.Kind{calls.Bind, calls.Connect, calls.SendTo, calls.SendMsg, calls.SendMmsg}},
	{[]policy.Action{policy.SharedMemory}, []calls.Kind{calls.SharedMemory}},
	{[]policy.Action{policy.Semaphore}, []calls.Kind{calls.Semaphore}},
	{[]policy.Action{policy.MessageQueue}, []calls.Kind{calls.MessageQueue}},
}

// backstops are the rights that only the broker uses once it performs all of
// their actions. Landlock grants the sandbox none of them, which also holds what
// the kernel writes on a process's behalf, such as a core file.
var backstops = [...]right{
	{access: landlock.WriteFile, actions: []policy.Action{policy.Write}},
	{access: landlock.Make, actions: []policy.Action{policy.Create, policy.RenameTo, policy.LinkTo}},
	{access: landlock.Remove, actions: []policy.Action{policy.Remove, policy.RenameFrom}},
}

// Exact plans a floor that leaves decisions to a broker, and traps only what the
// policy may refuse or report. A privileged broker must also see its callers
// change their credentials.
func Exact(p *policy.Policy, abi landlock.ABI, likely func() []string, privileged bool) *Floor {
	f := newFloor(p, abi)
	f.planExact(likely, privileged)
	return f
}

// Observing is Exact with every action watched, but for those that no call makes
// and the look-up that is a part of each.
func Observing(p *policy.Policy, abi landlock.ABI, likely func() []string, privileged bool) *Floor {
	f := newFloor(p, abi)
	f.observing = true
	f.planExact(likely, privileged)
	return f
}

func (f *Floor) planExact(likely func() []string, privileged bool) {
	f.brokered = true
	bindsExec := f.limits(policy.Exec)
	for action := range policy.ActionCount {
		observed := f.observing && action != policy.Lookup && action != policy.MachLookup && action != policy.MapExec
		if f.coverage[action] == policy.Always && (observed || slices.ContainsFunc(f.policy.Reachable(action), hasEffect)) {
			f.coverage[action] = policy.Mixed
		}
	}
	f.closeDoors()
	f.letThrough()
	f.trapWhole()
	f.trapByArgument()
	if bindsExec {
		f.bindExec(likely)
	}
	for _, r := range backstops {
		if !slices.ContainsFunc(r.actions, func(a policy.Action) bool { return !f.limits(a) }) {
			f.files |= r.access
		}
	}
	f.backstopAddresses()
	if f.confines() || f.limits(policy.SetID) {
		f.followCallers(privileged)
	}
}

func hasEffect(rule *policy.Rule) bool { return rule.Modifiers.Report || rule.Modifiers.Signal != "" }

// Watched tells which actions the broker has to judge.
func (f *Floor) Watched() (watched [policy.ActionCount]bool) {
	for action := range policy.ActionCount {
		watched[action] = f.limits(action)
	}
	return watched
}

// MayExecute reports whether Landlock lets the file at a physical path run.
func (f *Floor) MayExecute(path string) bool { return f.granted(path, landlock.Execute) }

// letThrough comes before the traps, for the calls that the filter can see to be harmless.
func (f *Floor) letThrough() {
	if f.limits(policy.Connect, policy.Lookup, policy.Follow) {
		f.prepareSends()
	}
	if f.limits(policy.Signal) {
		// Go preempts a worker's threads so, even before the broker is listening.
		f.Filter.Add(unix.SYS_TGKILL, seccomp.Allow, seccomp.Is(0, seccomp.OwnPID), seccomp.Is(2, uint32(unix.SIGURG)))
	}
	if f.limits(policy.Stat, policy.Lookup, policy.Follow) {
		each(func(c calls.Call) {
			if c.From.Dir != 0 { // with no path, it is fstat
				f.Filter.Add(c.Number, seccomp.Allow, seccomp.Null(c.From.Path.Index())...)
			}
		}, calls.Stat, calls.Statx)
	}
}

// prepareSends comes before trapping the calls that send.
func (f *Floor) prepareSends() {
	f.Filter.Add(unix.SYS_SENDTO, seccomp.Allow, seccomp.Null(4)...)
	// The broker sends a copy, so word that the caller's buffer is free would never come.
	f.Filter.Add(unix.SYS_SETSOCKOPT, seccomp.Fail(unix.ENOPROTOOPT), seccomp.Is(1, unix.SOL_SOCKET), seccomp.Is(2, unix.SO_ZEROCOPY))
}

func (f *Floor) trapWhole() {
	if f.limits(policy.Lookup, policy.Follow) {
		for _, c := range calls.All() {
			if c.NamesFile() {
				f.Filter.Add(c.Number, trap)
			}
		}
	}
	for _, t := range traps {
		if f.limits(t.actions...) {
			f.answer(trap, t.kinds...)
		}
	}
	// A socket is bound by its path, which must not change under the broker.
	if f.coverage[policy.Bind] == policy.Mixed {
		f.answer(trap, calls.Rename, calls.Link, calls.Symlink, calls.Unlink)
	}
}

func (f *Floor) trapByArgument() {
	reading := f.limits(policy.Read, policy.ReadSysctl)
	writing := f.limits(policy.Write, policy.WriteSysctl)
	each(func(c calls.Call) { f.trapOpen(c, reading, writing) }, calls.Open)
	each(func(c calls.Call) {
		if reading {
			f.Filter.Add(c.Number, trap, seccomp.AnyOf(c.Rest.Index(), unix.R_OK))
		}
		if writing {
			f.Filter.Add(c.Number, trap, seccomp.AnyOf(c.Rest.Index(), unix.W_OK))
		}
	}, calls.Access)
	if reading || writing {
		f.answerIoctl(trap, unix.TIOCGPTPEER)
	}
	if f.limits(policy.SetID) {
		f.answerSetID(trap)
	}
	if f.limits(policy.Signal) {
		f.answerSetOwner(trap)
	}
	if f.limits(policy.SetFlags) {
		f.answerIoctl(trap, calls.FlagRequests[:]...)
	}
	if f.limits(policy.Ioctl) {
		f.answerDeviceIoctl(trap)
	}
	if f.limits(policy.SystemSocket) {
		f.answerSystemSocket(trap)
	}
	// A signal makes a trapped call fail with EINTR, which no shell expects of fork.
	if !f.allowsBare(policy.Fork) {
		f.answerFork(trap)
	}
}

func (f *Floor) trapOpen(c calls.Call, reading, writing bool) {
	var flags uint32
	if writing {
		flags |= unix.O_ACCMODE | unix.O_TRUNC
	}
	if f.limits(policy.Create, policy.Reopen) {
		flags |= unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY
	}
	if c.Flags == 0 {
		if flags != 0 {
			f.Filter.Add(c.Number, trap)
		}
		return
	}
	arg := c.Flags.Index()
	if f.limits(policy.Stat) {
		flags |= unix.O_PATH
	}
	if flags != 0 {
		f.Filter.Add(c.Number, trap, seccomp.AnyOf(arg, flags))
	}
	if reading {
		f.Filter.Add(c.Number, trap, seccomp.Masked(arg, unix.O_PATH, 0), seccomp.Masked(arg, unix.O_ACCMODE, unix.O_WRONLY).Not())
	}
}

// bindExec has Landlock hold execve, which the broker can judge but not perform.
// The broker tells a file's names apart, so a grant may cover them all.
func (f *Floor) bindExec(likely func() []string) {
	actions := []policy.Action{policy.Exec}
	if f.coverage[policy.Interpreter] != policy.Always {
		actions = append(actions, policy.Interpreter)
	} else {
		f.stricter("Landlock cannot tell an interpreter from a program, so it must be allowed as one too", policy.Interpreter)
	}
	for _, action := range actions {
		r := right{access: landlock.Execute, actions: []policy.Action{action}}
		(&walk{Floor: f, right: r, likely: likely, sharedInodes: true}).run()
	}
	if f.coverage[policy.Exec] != policy.Never {
		f.grantLoaders()
	}
	// Left to Landlock, moving a file into a granted directory would fail.
	f.answer(trap, calls.Memfd, calls.Rename, calls.Link)
}

// followCallers lets the broker know what a caller gives up.
func (f *Floor) followCallers(privileged bool) {
	f.answer(trap, calls.Restrict, calls.AddRule)
	f.Filter.Add(unix.SYS_SETRLIMIT, refuse, seccomp.Is(0, calls.DomainLimit))
	f.Filter.Add(unix.SYS_PRLIMIT64, seccomp.Allow, seccomp.Null(2)...)
	f.Filter.Add(unix.SYS_PRLIMIT64, refuse, seccomp.Is(1, calls.DomainLimit))
	if !privileged {
		return
	}
	each(func(c calls.Call) {
		if c.Number != unix.SYS_PRCTL {
			f.Filter.Add(c.Number, trap)
			return
		}
		for _, option := range [...]uint32{unix.PR_CAPBSET_DROP, unix.PR_SET_SECUREBITS, unix.PR_CAP_AMBIENT} {
			f.Filter.Add(c.Number, trap, seccomp.Is(0, option))
		}
	}, calls.Credentials)
}
