//go:build linux

package broker

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// This file decides which processes the tracer follows: those that a signal could
// give a false EINTR, and those that we could not attach to later.

// tracing is the broker as the tracer sees it.
type tracing struct{ *Broker }

func (t tracing) Traps(call tracer.Syscall) bool {
	return t.config.Layer.Filter.Stops(call.Number, &call.Args, func() int { return t.config.First })
}

func (t tracing) Blocked(id int) (tracer.Syscall, bool) { return t.blocked.get(id) }

func (t tracing) Unblocked(id int) { t.blocked.take(id) }

// outsideDebuggerWait is how long a process is left untraced for a debugger that
// is outside the sandbox, where we cannot see it ask.
const outsideDebuggerWait = 30 * time.Second

func (t tracing) AskedToLetGo(id int) {
	threads, _ := procfs.Numbered(procfs.Dir(id) + "/task") // none if it has ended
	for _, thread := range threads {
		if t.whyNeeded(thread) == nil {
			t.lend(thread, outsideDebuggerWait)
		}
	}
}

// sigaction serves rt_sigaction(2). Only a handler without SA_RESTART can make a
// trapped call fail, so most programs are never traced.
func (c *call) sigaction() error {
	var action sigaction.Action
	if c.copyDirectly(unix.SYS_PROCESS_VM_READV, c.notice.Args[1], bytesOf(&action)) == nil && action.InterruptsCalls() {
		c.follow()
	}
	return errContinue
}

// setCredentials serves setuid(2) and its kin, and prctl(PR_SET_DUMPABLE, 0). After
// either, nobody without CAP_SYS_PTRACE can read the process or attach to it, ourselves
// included. But a tracer that is attached already can still give it a helper thread.
func (c *call) setCredentials() error {
	if !c.isPrctl(unix.PR_SET_DUMPABLE) {
		c.diverged.Store(true)
	}
	if !mayTraceAnyone() {
		c.follow()
	}
	return errContinue
}

func mayTraceAnyone() bool { return permitted()&(1<<unix.CAP_SYS_PTRACE) != 0 }

// follow has the tracer follow the caller's process, unless a debugger has it.
func (c *call) follow() {
	status, _ := c.callerStatus()
	alreadyFollowed := c.tracer.Follows(c.tid) && status.Number("Threads", 10) == 1
	if _, isLent := c.lent.get(c.tid); isLent || alreadyFollowed || !c.isTraceable(c.callerPID()) {
		return
	}
	const retryAfter = 100 * time.Millisecond
	if c.confirm() == nil && c.tracer.Follow(c.callerPID()) != nil {
		c.lent.put(c.tid, loan{until: time.Now().Add(retryAfter)})
	}
}

// isTraceable is false of a worker. Its runner waits for it, and would take our
// stops for its end.
func (b *Broker) isTraceable(pid int) bool { return b.config.Tracer != nil || pid != b.config.First }

// A loan is a thread that we would follow, were it not for a debugger.
type loan struct{ until time.Time }

// followAgain takes a thread back once its debugger has gone.
func (c *call) followAgain() {
	if loan, isLent := c.lent.get(c.tid); isLent && time.Now().After(loan.until) {
		c.lent.take(c.tid)
		c.follow()
	}
}

func (b *Broker) lend(id int, period time.Duration) (gone <-chan struct{}) {
	b.lent.put(id, loan{until: time.Now().Add(period)})
	return b.tracer.LetGo(id)
}

var (
	errCarries     = errors.New("the broker itself traces this process, to enforce a nested policy that governs more calls than the outer one")
	errNotDumpable = errors.New("the process is not dumpable")
)

// whyNeeded returns the reason for which we cannot stop tracing a thread, if any.
func (b *Broker) whyNeeded(id int) error {
	theirs, err := b.domains.of(id)
	switch {
	case err != nil:
		return err
	case theirs.carries:
		return errCarries
	case !isReadable(id):
		return errNotDumpable
	}
	return nil
}

func isReadable(id int) bool {
	_, err := unix.ProcessVMReadv(id, []unix.Iovec{{Base: new(byte), Len: 1}}, []unix.RemoteIovec{{Len: 1}}, 0)
	return !errors.Is(err, unix.EPERM)
}

// ptrace serves the requests of ptrace(2) that begin tracing, by stepping aside.
func (c *call) ptrace() error {
	if c.domain.carries {
		return c.refuseCall(refusal("ptrace", errCarries))
	}
	target := c.tid
	if c.notice.Args[0] != unix.PTRACE_TRACEME {
		target = c.ourNameFor(c.integer(2))
	}
	switch reason := c.whyNeeded(target); {
	case errors.Is(reason, errCarries):
		// Its tracer could let through the calls that the nested filter stops.
		return c.refuseCall(refusal("ptrace", reason))
	case target <= 0, errors.Is(reason, errNotDumpable), errors.Is(reason, unix.ESRCH):
		return errContinue
	case reason != nil:
		return unix.EPERM
	}
	const timeToAttach = time.Second
	gone := c.lend(target, timeToAttach)
	switch {
	case gone == nil:
		return errContinue
	case target == c.tid: // it stops only once this call has been answered
		return tracer.RestartAlways
	}
	c.cover()
	select {
	case <-gone:
	case <-time.After(10 * time.Second): // the kernel then refuses the debugger
	}
	c.lent.put(target, loan{until: time.Now().Add(timeToAttach)})
	return errContinue
}

// ourNameFor translates a thread id that the caller gave. If the caller has a pid
// namespace of its own, only traced threads are found, and any other is zero.
func (c *call) ourNameFor(id int) int {
	status, _ := c.callerStatus()
	depth := len(status.Numbers("NSpid", 10))
	if depth <= 1 {
		return id
	}
	namespace, _ := os.Readlink(procfs.Dir(c.tid) + "/ns/pid")
	for _, traced := range c.tracer.Threads() {
		status, _ := procfs.ReadStatus(traced)
		ids := status.Numbers("NSpid", 10)
		if theirs, _ := os.Readlink(procfs.Dir(traced) + "/ns/pid"); theirs == namespace && len(ids) == depth && int(ids[depth-1]) == id {
			return traced
		}
	}
	return 0
}

// mustStayTraced reports whether we need to trace a process whatever it executes.
func (c *call) mustStayTraced() bool {
	if c.domain.carries || !isReadable(c.tid) {
		return true
	}
	theirs := c.thread.assumed
	anotherUser := theirs != nil && (theirs.users[realID] != uint64(os.Getuid()) || theirs.users[effectiveID] != uint64(os.Getuid()) ||
		theirs.groups[realID] != uint64(os.Getgid()) || theirs.groups[effectiveID] != uint64(os.Getgid()))
	return anotherUser && !mayTraceAnyone()
}
