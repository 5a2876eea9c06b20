//go:build linux

package kernelrules

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

var trap = seccomp.Trap

// wholeCalls lists the calls that are taken whole when an action is limited.
// Exact mode traps them, and kernel mode refuses those that Landlock ignores.
var wholeCalls = [policy.ActionCount][]calls.Kind{
	policy.Stat:         {calls.Stat, calls.Statx, calls.Statfs, calls.Readlink, calls.Chdir},
	policy.Exists:       {calls.Access},
	policy.Read:         {calls.Watch},
	policy.ReadXattr:    {calls.GetXattr, calls.ListXattr},
	policy.WriteXattr:   {calls.SetXattr, calls.RemoveXattr},
	policy.Create:       {calls.Mkdir, calls.Mknod, calls.Symlink},
	policy.Mknod:        {calls.Mknod},
	policy.Remove:       {calls.Unlink, calls.Rename},
	policy.RenameFrom:   {calls.Rename},
	policy.RenameTo:     {calls.Rename},
	policy.LinkFrom:     {calls.Link},
	policy.LinkTo:       {calls.Link},
	policy.Chmod:        {calls.Chmod, calls.SetXattr},
	policy.Chown:        {calls.Chown},
	policy.SetTimes:     {calls.Utime, calls.Utimes, calls.Utimens},
	policy.Truncate:     {calls.Truncate},
	policy.Exec:         {calls.Exec},
	policy.Interpreter:  {calls.Exec},
	policy.Signal:       {calls.Kill, calls.ThreadKill, calls.PidfdKill},
	policy.OpenSocket:   {calls.Socket},
	policy.Connect:      {calls.Connect, calls.SendTo, calls.SendMsg, calls.SendMmsg},
	policy.Bind:         {calls.Bind, calls.Listen},
	policy.Listen:       {calls.Bind, calls.Listen},
	policy.SharedMemory: {calls.SharedMemory},
	policy.Semaphore:    {calls.Semaphore},
	policy.MessageQueue: {calls.MessageQueue},
}

// backstops are the rights that only the broker uses once it performs all of
// their actions. Landlock grants the sandbox none of them, which also holds what
// the kernel writes on a process's behalf, such as a core file.
var backstops = [...]right{
	{access: landlock.WriteFile, actions: []policy.Action{policy.Write}},
	{access: landlock.Make, actions: []policy.Action{policy.Create, policy.RenameTo, policy.LinkTo}},
	{access: landlock.Remove, actions: []policy.Action{policy.Remove, policy.RenameFrom}},
}

// Exact plans kernel rules that leave decisions to a broker, and trap only what the
// policy may refuse or report. A privileged broker must also see its callers
// change their credentials.
func Exact(p *policy.Policy, abi landlock.ABI, privileged bool) *Rules {
	f := newRules(p, abi)
	f.planExact(privileged)
	return f
}

// Observing is Exact with every action watched, but for those that the broker never
// judges and the look-up that is a part of each.
func Observing(p *policy.Policy, abi landlock.ABI, privileged bool) *Rules {
	f := newRules(p, abi)
	f.observing = true
	f.planExact(privileged)
	return f
}

// Pledged is Exact for unveil's half of a pledge, under promises that are never
// fewer than least. The promises themselves are the promise filter's.
func Pledged(veil *policy.Policy, abi landlock.ABI, least pledge.Promises, privileged bool) *Rules {
	f := newRules(veil, abi)
	f.pledged = least != pledge.Unpledged
	f.Filter.Add(unix.SYS_PRCTL, trap, seccomp.Is(0, calls.Pledge))
	f.planExact(privileged)
	// The broker has to see the launcher become the program.
	f.answer(trap, calls.Exec)
	// An address in memory can be for a domain that is not promised.
	if !least.Has(pledge.Inet | pledge.Unix) {
		f.prepareSends()
		f.answer(trap, calls.Connect, calls.Bind, calls.SendTo, calls.SendMsg, calls.SendMmsg)
	} else if !least.Has(pledge.Sendfd) {
		f.prepareSends()
		f.answer(trap, calls.SendMsg, calls.SendMmsg)
	}
	return f
}

func (f *Rules) planExact(privileged bool) {
	f.brokered = true
	limitsPrograms := f.limits(policy.Exec, policy.Interpreter)
	for action := range policy.ActionCount {
		if action == policy.Reshape { // its calls are shut or left alone, and never reported
			continue
		}
		observed := f.observing && action != policy.Lookup && action != policy.MachLookup && action != policy.MapExec
		if f.coverage[action] == policy.Always && (observed || slices.ContainsFunc(f.policy.Reachable(action), hasEffect)) {
			f.coverage[action] = policy.Mixed
		}
	}
	f.closeDoors()
	f.guardSockets(privileged)
	f.letThrough()
	f.trapWhole()
	f.trapByArgument()
	f.followOwnFiles()
	if limitsPrograms {
		f.limitPrograms()
	}
	for _, r := range backstops {
		if !slices.ContainsFunc(r.actions, func(a policy.Action) bool { return !f.limits(a) }) {
			f.files |= r.access
		}
	}
	f.backstopAddresses()
	f.followCallers(privileged)
}

// FollowHosts adds what a broker needs in order to deal in host names: every address that is
// connected or sent to, and the calls that would show that it has put one of its own in their place.
func (f *Rules) FollowHosts() {
	if !f.limits(policy.Connect) {
		f.prepareSends()
		f.answer(trap, wholeCalls[policy.Connect]...)
	}
	f.Filter.Add(unix.SYS_RECVFROM, seccomp.Allow, seccomp.Null(4)...)
	for _, number := range [...]uint32{unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_GETPEERNAME} {
		f.Filter.Add(number, trap)
	}
	f.Filter.Add(unix.SYS_GETSOCKOPT, trap, seccomp.Is(1, unix.SOL_SOCKET), seccomp.Is(2, unix.SO_ERROR))
}

func hasEffect(rule *policy.Rule) bool { return rule.Modifiers.Report || rule.Modifiers.Signal != "" }

// Watched tells which actions the broker has to judge.
func (f *Rules) Watched() (watched [policy.ActionCount]bool) {
	for action := range policy.ActionCount {
		watched[action] = f.limits(action)
	}
	return watched
}

// letThrough comes before the traps, for the calls that the filter can see to be harmless.
func (f *Rules) letThrough() {
	if f.limits(policy.Connect, policy.Lookup, policy.Follow) {
		f.prepareSends()
	}
	if f.limits(policy.Signal) {
		// Go preempts a worker's threads so, even before the broker is listening.
		f.Filter.Add(unix.SYS_TGKILL, seccomp.Allow, seccomp.Is(0, seccomp.OwnPID), seccomp.Is(2, uint32(unix.SIGURG)))
	}
	if f.limits(policy.Stat, policy.Lookup, policy.Follow) {
		for _, c := range callsOf(calls.Stat, calls.Statx) {
			if c.From.Dir != 0 { // with no path, it is fstat
				f.Filter.Add(c.Number, seccomp.Allow, seccomp.Null(c.From.Path.Index())...)
			}
		}
	}
}

// prepareSends comes before trapping the calls that send.
func (f *Rules) prepareSends() {
	f.Filter.Add(unix.SYS_SENDTO, seccomp.Allow, seccomp.Null(4)...)
	// The broker sends a copy, so word that the caller's buffer is free would never come.
	zeroCopy := seccomp.Fail(unix.ENOPROTOOPT).Because("setsockopt", "the broker sends a copy, so SO_ZEROCOPY cannot be kept")
	f.Filter.Add(unix.SYS_SETSOCKOPT, zeroCopy, seccomp.Is(1, unix.SOL_SOCKET), seccomp.Is(2, unix.SO_ZEROCOPY))
	// Once a socket asks who sends to it, the broker must not send in its own name.
	for _, option := range [...]uint32{unix.SO_PASSCRED, unix.SO_PASSPIDFD} {
		f.Filter.Add(unix.SYS_SETSOCKOPT, trap, seccomp.Is(1, unix.SOL_SOCKET), seccomp.Is(2, option))
	}
}

func (f *Rules) trapWhole() {
	if f.limits(policy.Lookup, policy.Follow) {
		for _, c := range calls.All() {
			if c.NamesFile() {
				f.Filter.Add(c.Number, trap)
			}
		}
		// The address of a unix socket is a path.
		f.answer(trap, calls.Bind, calls.Connect, calls.SendTo, calls.SendMsg, calls.SendMmsg)
	}
	for action := range policy.ActionCount {
		if f.limits(action) {
			f.answer(trap, wholeCalls[action]...)
		}
	}
	// A socket is bound by its path, which must not change under the broker.
	if f.coverage[policy.Bind] == policy.Mixed || f.limits(policy.Create) && f.policy.BindCreates() {
		f.answer(trap, calls.Bind, calls.Rename, calls.Link, calls.Symlink, calls.Unlink)
	}
}

func (f *Rules) trapByArgument() {
	reading := f.limits(policy.Read, policy.ReadSysctl)
	writing := f.limits(policy.Write, policy.WriteSysctl)
	for _, c := range callsOf(calls.Open) {
		f.trapOpen(c, reading, writing)
	}
	for _, c := range callsOf(calls.Access) {
		if reading {
			f.Filter.Add(c.Number, trap, seccomp.AnyOf(c.Rest.Index(), unix.R_OK))
		}
		if writing {
			f.Filter.Add(c.Number, trap, seccomp.AnyOf(c.Rest.Index(), unix.W_OK))
		}
	}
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
	if f.limits(policy.MapFile) {
		for _, c := range callsOf(calls.Map) {
			f.Filter.Add(c.Number, trap, seccomp.AnyOf(c.Rest.Index(), unix.PROT_EXEC), seccomp.Masked(c.Flags.Index(), unix.MAP_ANONYMOUS, 0))
		}
	}
	if f.limits(policy.SystemSocket) {
		f.answerSystemSocket(trap)
	}
	if f.limits(policy.Fork) {
		f.answerFork(trap)
	}
}

func (f *Rules) trapOpen(c calls.Call, reading, writing bool) {
	var flags uint32
	if writing {
		flags |= unix.O_ACCMODE | unix.O_TRUNC
	}
	if f.limits(policy.Create, policy.Reopen) {
		flags |= calls.Creating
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

// followCallers lets the broker know of the changes to a process that bear on how it is served.
func (f *Rules) followCallers(privileged bool) {
	f.answer(trap, calls.Restrict, calls.AddRule)
	f.Filter.Add(unix.SYS_PRCTL, trap, seccomp.Is(0, calls.Control))
	domainLimit := refuse.Because("setrlimit", "the broker keeps in RLIMIT_LOCKS, which Linux ignores, the policies that bind a process")
	f.Filter.Add(unix.SYS_SETRLIMIT, domainLimit, seccomp.Is(0, calls.DomainLimit))
	f.Filter.Add(unix.SYS_PRLIMIT64, seccomp.Allow, seccomp.Null(2)...)
	f.Filter.Add(unix.SYS_PRLIMIT64, domainLimit, seccomp.Is(1, calls.DomainLimit))
	f.trapReasonsToTrace()
	if !privileged {
		return
	}
	for _, c := range callsOf(calls.Credentials) {
		if c.Number != unix.SYS_PRCTL {
			f.Filter.Add(c.Number, trap)
			continue
		}
		for _, option := range [...]uint32{unix.PR_CAPBSET_DROP, unix.PR_SET_SECUREBITS, unix.PR_CAP_AMBIENT} {
			f.Filter.Add(c.Number, trap, seccomp.Is(0, option))
		}
	}
}

// trapReasonsToTrace shows the broker a new signal handler and a process that turns
// non-dumpable, for which it starts tracing, and a debugger, for which it stops.
func (f *Rules) trapReasonsToTrace() {
	f.Filter.Add(unix.SYS_RT_SIGACTION, seccomp.Allow, seccomp.Null(1)...)
	for _, signal := range sigaction.Faults {
		f.Filter.Add(unix.SYS_RT_SIGACTION, seccomp.Allow, seccomp.Is(0, uint32(signal)))
	}
	f.Filter.Add(unix.SYS_RT_SIGACTION, trap)
	if runtime.GOARCH == "arm64" {
		// To finish a write that an ignored signal has cut short, the tracer needs its descriptor,
		// which arm64 overwrites with the result. A pipe takes a shorter write whole or not at all.
		const atomicSize = 4096
		f.Filter.Add(unix.SYS_WRITE, trap, seccomp.AnyOf(2, ^uint32(atomicSize-1)))
		f.Filter.Add(unix.SYS_WRITEV, trap)
	}
	f.Filter.Add(unix.SYS_PRCTL, trap, seccomp.Is(0, unix.PR_SET_DUMPABLE), seccomp.Is(1, 0))
	for _, request := range [...]uint32{unix.PTRACE_TRACEME, unix.PTRACE_ATTACH, unix.PTRACE_SEIZE} {
		f.Filter.Add(unix.SYS_PTRACE, trap, seccomp.Is(0, request))
	}
}
