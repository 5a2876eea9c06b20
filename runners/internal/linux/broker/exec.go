//go:build linux

package broker

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// execve cannot be made for another process, and Landlock must be told at the start
// of all that may ever run, so it is told of whole directories. The call is therefore
// judged and then continues, and the tracer holds the new program before its first
// instruction while we check that it is the one that was judged.

// An execution is a program that a process has been allowed to execute.
type execution struct {
	// program is the file that the kernel will map: for a script, its interpreter.
	program inodeID
	// unreadable is set if that file cannot be read, which hides the process from us.
	unreadable bool
	// thread makes the call. If a debugger has it, the process is checked at its next
	// trapped call instead, and until it has executed it runs the file called before.
	thread int
	before inodeID
}

type inodeID struct{ device, inode uint64 }

func idOf(stat *unix.Stat_t) inodeID { return inodeID{stat.Dev, stat.Ino} }

// exec serves execve(2) and execveat(2).
func (c *call) exec() error {
	program, err := c.judgeProgram()
	if err != nil {
		return err
	}
	expected := execution{program: idOf(&program.stat), thread: c.tid}
	expected.unreadable = unix.Faccessat2(program.fd, "", unix.R_OK, unix.AT_EMPTY_PATH|unix.AT_EACCESS) != nil
	if !c.limitsPrograms() && !expected.unreadable {
		return errContinue
	}
	if err := c.confirm(); err != nil {
		return err
	}
	if c.isTraceable(c.callerPID()) && c.tracer.WatchExec(c.tid) == nil {
		c.executions.put(c.tid, expected)
	} else if c.limitsPrograms() {
		before, _ := c.runningProgram()
		expected.before = idOf(&before.stat)
		c.untracedExecutions.put(c.callerPID(), expected)
	}
	return errContinue
}

func (c *call) limitsPrograms() bool {
	return slices.ContainsFunc(c.layers, func(l layerBinding) bool { return l.MayExecute != nil })
}

// judgeProgram judges a program and its interpreters, and returns the last of them.
func (c *call) judgeProgram() (object, error) {
	program, _, err := c.target(c.flags())
	action := policy.Exec
	for range policy.MaxInterpreters + 1 {
		if err == nil {
			err = c.judgeFile(&program, action)
		}
		if err != nil || !program.is(unix.S_IFREG) {
			break
		}
		if reason := c.whyUnrunnable(&program); reason != "" {
			event := Event{Action: action, Subject: c.subject(program.physical, policy.RegularFile), Operation: "process-exec*"}
			return program, c.decline(event, unix.EPERM, reason)
		}
		interpreter := c.interpreterOf(&program)
		if interpreter == "" {
			break
		}
		var at location
		if at, err = c.from(unix.AT_FDCWD, interpreter); err == nil {
			program, err = c.pin(at, true)
		}
		action = policy.Interpreter
	}
	return program, err
}

// whyUnrunnable says why a program that the policy allows cannot run, if it cannot.
func (c *call) whyUnrunnable(program *object) string {
	for _, layer := range c.layers {
		switch {
		case layer.MayExecute == nil:
		case program.isMemoryFile():
			return "a memory file has no path for the policy to judge"
		case !layer.MayExecute(program.physical):
			return "Landlock could not be told of this program when the sandbox started"
		}
	}
	return ""
}

// interpreterOf takes a file that cannot be run, or read, for no script.
func (c *call) interpreterOf(program *object) string {
	if unix.Faccessat2(program.fd, "", unix.X_OK, unix.AT_EMPTY_PATH|unix.AT_EACCESS) != nil {
		return ""
	}
	return policy.InterpreterOf(c.head(program))
}

// head returns the start of a regular file, or nothing.
func (c *call) head(o *object) []byte {
	fd, err := c.hold(unix.Openat(c.descriptors, o.number(), unix.O_RDONLY|unix.O_NONBLOCK|ourOpenFlags, 0))
	if err != nil {
		return nil
	}
	n, _ := unix.Read(fd, c.thread.buffer[:policy.ScriptHead])
	return c.thread.buffer[:max(n, 0)]
}

func (c *call) runningProgram() (object, error) {
	fd, err := c.hold(unix.Open(procfs.Dir(c.tid)+"/exe", unix.O_PATH|unix.O_CLOEXEC, 0))
	if err != nil {
		return object{}, err
	}
	return c.examine(fd)
}

// Executed checks a traced process that has just executed a program.
func (t tracing) Executed(pid, formerID int) tracer.Fate {
	c := &call{Broker: t.Broker, thread: new(thread), progress: progress{tid: pid, stopped: true}}
	defer c.thread.closeHandles()
	defer c.letGo()
	c.setDomain(t.domains.root)
	fate := tracer.Kill
	decide := func(on *thread) error {
		c.thread = on
		if err := c.identify(); err != nil {
			return err
		}
		if expected, _ := c.executions.take(formerID); c.limitsPrograms() && !c.runsAllowedProgram(expected) {
			return nil
		}
		if fate = tracer.Release; c.mustStayTraced() {
			fate = tracer.Keep
		}
		return nil
	}
	// The tracer's thread must keep its own credentials. After an error the fate is Kill.
	if t.diverged.Load() {
		_ = c.within(nil, decide)
	} else {
		_ = decide(c.thread)
	}
	return fate
}

// checkUntracedExec is Executed for a process that a debugger has.
func (c *call) checkUntracedExec() error {
	if c.untracedExecutions.isEmpty() {
		return nil
	}
	expected, found := c.untracedExecutions.get(c.callerPID())
	if !found {
		return nil
	}
	running, err := c.runningProgram()
	unchanged := err == nil && idOf(&running.stat) == expected.before
	if unchanged && expected.thread != c.tid { // the other thread's call may be under way
		return nil
	}
	if unchanged || c.runsAllowedProgram(expected) {
		c.untracedExecutions.take(c.callerPID())
		return nil
	}
	c.raise(unix.SIGKILL)
	c.untracedExecutions.take(c.callerPID())
	return unix.EPERM
}

// runsAllowedProgram logs why, if the answer is no.
func (c *call) runsAllowedProgram(expected execution) bool {
	running, err := c.runningProgram()
	switch {
	case errors.Is(err, unix.EACCES) && expected.unreadable:
		return true
	case err != nil:
		_ = c.decline(Event{Action: policy.Exec, Operation: "process-exec*"}, unix.EPERM, "the broker cannot tell which program was executed: "+err.Error())
		return false
	case idOf(&running.stat) == expected.program:
		return true
	}
	// The path was changed after it was judged, or the file is in a format for which the
	// kernel has an interpreter of its own.
	return c.judgeFile(&running, policy.Exec) == nil && c.whyUnrunnable(&running) == ""
}
