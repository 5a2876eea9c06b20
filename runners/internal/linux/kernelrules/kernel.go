//go:build linux

package kernelrules

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

var refuse = seccomp.Fail(unix.EPERM)

// Kernel plans kernel rules that stand alone. The likely directories are searched
// first when the policy's patterns make the search too long to finish.
func Kernel(p *policy.Policy, abi landlock.ABI, likely func() []string) *Rules {
	f := newRules(p.WithoutOwn(), abi)
	f.closeDoors()
	f.planFiles(likely)
	f.planAttributes()
	f.planProcesses()
	f.planSignals()
	f.planNetwork()
	f.listOwnGaps(p)
	return f
}

// callsOf returns every call of the given kinds.
func callsOf(kinds ...calls.Kind) (found []calls.Call) {
	for _, c := range calls.All() {
		if slices.Contains(kinds, c.Kind) {
			found = append(found, c)
		}
	}
	return found
}

// answer gives one result to every call of the given kinds.
func (f *Rules) answer(result seccomp.Result, kinds ...calls.Kind) {
	for _, c := range callsOf(kinds...) {
		f.Filter.Add(c.Number, result)
	}
}

// planAttributes refuses outright what Landlock ignores and a filter cannot
// judge by path.
func (f *Rules) planAttributes() {
	const reason = "Landlock does not check it, so it is refused on every path"
	for _, action := range [...]policy.Action{policy.Chmod, policy.Chown, policy.SetTimes, policy.ReadXattr, policy.WriteXattr} {
		if f.limits(action) {
			f.answer(refuse, wholeCalls[action]...)
			f.stricter(reason, action)
		}
	}
	// The calls refused for Chmod include those that set attributes.
	if f.limits(policy.Chmod) && !f.limits(policy.WriteXattr) {
		f.stricter("an access control list sets a file's mode, so setting attributes is refused", policy.WriteXattr)
	}
	if f.limits(policy.SetID) {
		f.answerSetID(refuse)
		f.stricter(reason, policy.SetID)
	}
	if f.limits(policy.SetFlags) {
		f.answerIoctl(refuse, calls.FlagRequests[:]...)
		f.stricter(reason, policy.SetFlags)
	}
	if f.limits(policy.Stat, policy.Follow) {
		f.looser("Landlock does not check stat, readlink or following a link", policy.Stat)
	}
	if f.limits(policy.MapFile) {
		f.looser("Landlock does not check which files are mapped", policy.MapFile)
	}
	if f.limits(policy.Lookup, policy.Exists) {
		f.looser("Landlock does not hide that a file exists", policy.Exists)
	}
}

// answerSetID matches the calls that would leave a file with a set-id bit.
func (f *Rules) answerSetID(result seccomp.Result) {
	for _, c := range callsOf(calls.Open, calls.Mknod, calls.Chmod) {
		tests := []seccomp.Test{seccomp.AnyOf(c.Rest.Index(), unix.S_ISUID|unix.S_ISGID)}
		if c.Kind == calls.Open && c.Flags != 0 {
			tests = append(tests, seccomp.AnyOf(c.Flags.Index(), calls.Creating))
		}
		f.Filter.Add(c.Number, result, tests...)
	}
}

func (f *Rules) answerIoctl(result seccomp.Result, requests ...uint32) {
	for _, request := range requests {
		f.Filter.Add(unix.SYS_IOCTL, result, seccomp.Is(1, request))
	}
}

// answerDeviceIoctl matches every request but those that runtimes make of any
// descriptor, to learn what it is or to set a flag on it.
func (f *Rules) answerDeviceIoctl(result seccomp.Result) {
	const fionbio, fionclex, fioclex = 0x5421, 0x5450, 0x5451
	var tests []seccomp.Test
	for _, harmless := range [...]uint32{
		unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ, unix.TIOCGPGRP, unix.TIOCINQ, fionbio, fionclex, fioclex,
	} {
		tests = append(tests, seccomp.Is(1, harmless).Not())
	}
	f.Filter.Add(unix.SYS_IOCTL, result, tests...)
}

// planProcesses covers the actions that have no subject, so that the filter
// alone is exact.
func (f *Rules) planProcesses() {
	if !allows(f.policy, policy.Fork, policy.Subject{}) {
		f.answerFork(refuse)
	}
	for _, kind := range [...]calls.Kind{calls.SharedMemory, calls.Semaphore, calls.MessageQueue} {
		if !allows(f.policy, calls.Bare[kind], policy.Subject{}) {
			f.answer(refuse, kind)
		}
	}
}

// answerFork matches the calls that make a process, and not those that make a thread.
func (f *Rules) answerFork(result seccomp.Result) {
	for _, c := range callsOf(calls.Fork) {
		if c.Flags == 0 {
			f.Filter.Add(c.Number, result)
		} else {
			f.Filter.Add(c.Number, result, seccomp.Masked(c.Flags.Index(), unix.CLONE_THREAD, 0))
		}
	}
}

func (f *Rules) planSignals() {
	if !f.limits(policy.Signal) {
		return
	}
	maySignal := func(relation policy.Relation) bool {
		return allows(f.policy, policy.Signal, policy.Subject{Process: relation})
	}
	const inside, group = policy.SameSandbox, policy.SameGroup
	self := maySignal(policy.Self | inside | group)
	if self && f.abi.HasScope(landlock.Signals) && maySignal(inside) && maySignal(inside|group) &&
		maySignal(inside|policy.Child) && maySignal(inside|policy.Child|group) {
		f.scopes |= landlock.Signals
		if maySignal(policy.Outside) || maySignal(policy.Outside|group) {
			f.stricter("no signal may leave the sandbox", policy.Signal)
		}
		return
	}
	// A filter knows the first process's pid and no other, so it can tell a
	// signal to oneself only while there can be no second process.
	alone := !allows(f.policy, policy.Fork, policy.Subject{})
	for _, c := range callsOf(calls.Kill, calls.ThreadKill, calls.PidfdKill) {
		if c.Kind == calls.ThreadKill {
			// Go preempts its threads with SIGURG, which is ignored by default.
			f.Filter.Add(c.Number, seccomp.Allow, seccomp.Is(c.Rest.Index(), uint32(unix.SIGURG)))
		}
		if alone && (c.Kind == calls.ThreadKill || c.Kind == calls.Kill && self) {
			f.Filter.Add(c.Number, seccomp.Allow, seccomp.Is(0, seccomp.OwnPID))
		}
		f.Filter.Add(c.Number, refuse)
	}
	f.answerSetOwner(refuse)
	f.stricter("a filter cannot tell whose process a signal is for, so it is refused", policy.Signal)
}

// answerSetOwner matches the calls that aim a descriptor's SIGIO at a process.
func (f *Rules) answerSetOwner(result seccomp.Result) {
	f.Filter.Add(unix.SYS_FCNTL, result, seccomp.Is(1, unix.F_SETOWN))
	const reason = "the process that is to get SIGIO is named in memory, where it could change after it was judged; F_SETOWN works"
	f.Filter.Add(unix.SYS_FCNTL, refuse.Because("fcntl", reason), seccomp.Is(1, unix.F_SETOWN_EX))
	f.answerIoctl(refuse.Because("ioctl", reason), calls.SetFileOwner, calls.SetSocketOwner)
}
