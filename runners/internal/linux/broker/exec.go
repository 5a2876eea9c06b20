//go:build linux

package broker

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// exec judges a program and its interpreters, for the log and the errno. It is
// Landlock that binds execve, which cannot be done for another process.
func (c *call) exec() error {
	program, _, err := c.target(c.flags())
	action := policy.Exec
	for range policy.MaxInterpreters + 1 {
		if err != nil {
			return err
		}
		if err := c.judgeFile(&program, action); err != nil {
			return err
		}
		if !program.is(unix.S_IFREG) {
			break
		}
		if !c.MayExecute(program.physical) {
			event := Event{Action: action, Subject: c.subject(program.physical, policy.RegularFile), Operation: "process-exec*"}
			return c.decline(event, unix.EPERM, "Landlock binds execve, and could not be told of this program when the sandbox started; "+
				"allow its whole directory, and make that first")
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
	return errContinue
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

// memfd makes a memory file that can never be executed, as Landlock ignores them.
func (c *call) memfd() error {
	flags := c.flags()
	name, err := c.text(c.rest(0))
	if err != nil {
		return err
	}
	fd, err := unix.MemfdCreate(name, flags|unix.MFD_NOEXEC_SEAL|unix.MFD_CLOEXEC)
	if errors.Is(err, unix.EINVAL) {
		// Programs probe with bad flags, so what is wrong without the seal comes first.
		if _, err := c.hold(unix.MemfdCreate(name, flags|unix.MFD_CLOEXEC)); err != nil {
			return err
		}
		if flags&unix.MFD_EXEC != 0 {
			return c.decline(Event{Action: policy.Exec, Operation: "process-exec*"}, unix.EACCES,
				"an executable memory file has no path for the policy to judge")
		}
		return unix.ENOSYS // before Linux 6.3; callers then use a temporary file
	}
	if err != nil {
		return err
	}
	return c.give(fd, flags&unix.MFD_CLOEXEC != 0, false)
}
