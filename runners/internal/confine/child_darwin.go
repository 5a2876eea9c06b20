package confine

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/startup"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

// childFlag starts this command as the child of runBehindProxy. A descriptor's number follows it.
const childFlag = "--confine-from-descriptor"

// An order is all that the child needs to become the program.
type order struct {
	Description launch.Description
	Program     string
	Command     []string
}

// runBehindProxy runs the program in a child, as this process must stay unconfined to be its proxy.
func (r *request) runBehindProxy(plan *launch.Plan, program string) (int, error) {
	defer plan.Proxy.Close()
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	// syscall.Pipe's ends are inherited. ExtraFiles would replace the descriptor 3 that the user passed.
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return 0, err
	}
	syscall.CloseOnExec(ends[1])
	go func() {
		pipe := os.NewFile(uintptr(ends[1]), "order")
		defer pipe.Close()
		_ = msgpack.NewEncoder(pipe).Encode(order{plan.Description, program, r.command}) // The child reports a short one.
	}()
	child := exec.Command(self, childFlag, strconv.Itoa(ends[0]))
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.Env = plan.Proxy.Environ(r.environment())
	status, err := runChild(child)
	plan.Proxy.Drain()
	for _, refusal := range plan.Proxy.Refusals() {
		r.say("%s", refusal)
	}
	return status, err
}

// obey is the child of runBehindProxy. It returns only if it did not become the program.
func obey(descriptor string) error {
	fd, err := strconv.Atoi(descriptor)
	if err != nil {
		return err
	}
	var o order
	pipe := os.NewFile(uintptr(fd), "order")
	if err := errors.Join(msgpack.NewDecoder(pipe).Decode(&o), pipe.Close()); err != nil {
		return err
	}
	if _, err := o.Description.Apply(nil); err != nil {
		return err
	}
	r := request{command: o.Command}
	return r.cannotStart(launch.Exec(o.Program, o.Command, startup.Environment()))
}

// runChild passes signals on to a child, and returns its status as a shell would.
func runChild(child *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP} {
		// To catch one that is ignored, as under nohup, would give the child its default action.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	if err := child.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			// The terminal sends these two to the child as well, and a second Ctrl-C makes many programs quit.
			if typed := received == syscall.SIGINT || received == syscall.SIGQUIT; !typed || !inForeground() {
				_ = child.Process.Signal(received) // It may have ended.
			}
		}
	}()
	if err := child.Wait(); child.ProcessState == nil {
		return 0, err
	}
	if wait, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), nil
	}
	return child.ProcessState.ExitCode(), nil
}

// inForeground reports whether the keys of a terminal signal our process group.
func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
