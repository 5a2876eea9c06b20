package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// How long a launcher has to end by itself once its input is closed, and then after SIGTERM.
// Together they are less than the time that the controller gives a runner to clean up.
const (
	closeGrace = 500 * time.Millisecond
	termGrace  = time.Second
)

// throughLauncher makes cmd run a launcher, which gets the requests and the replies as
// its standard input and output, and no other descriptor.
func throughLauncher(cmd *exec.Cmd, launcher []string) {
	found := exec.Command(launcher[0], launcher[1:]...)
	cmd.Path, cmd.Args, cmd.Err = found.Path, found.Args, found.Err
	cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = cmd.ExtraFiles[0], cmd.ExtraFiles[1], nil
}

// askToEnd gives a launcher the chance to remove what it has put on the host, such as mount points.
func (p *Process) askToEnd() {
	p.Requests.Close() // an idle worker exits at this
	if !p.endsWithin(closeGrace) {
		_ = syscall.Kill(-p.Pid, syscall.SIGTERM) // the group may have ended just now
		p.endsWithin(termGrace)
	}
}

func (p *Process) endsWithin(grace time.Duration) bool {
	select {
	case <-p.gone:
		return true
	case <-time.After(grace):
		return false
	}
}

// CaptureOwn turns one of this process's descriptors into a pipe, and reads that.
func CaptureOwn(fd int) (*Capture, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writeEnd.Close()
	return capture(readEnd), unix.Dup2(int(writeEnd.Fd()), fd)
}

// EmptyInput leaves this process's standard input at its end. It needs no /dev/null, which may be hidden.
func EmptyInput() error {
	var pipe [2]int
	if err := unix.Pipe(pipe[:]); err != nil {
		return err
	}
	return errors.Join(unix.Dup2(pipe[0], unix.Stdin), unix.Close(pipe[0]), unix.Close(pipe[1]))
}
