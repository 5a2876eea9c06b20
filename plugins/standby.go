package plugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/process"
	"github.com/sandwitness/sandwitness/plugins/internal/scratch"
)

// A standby is a runner's first worker, started while the controller connects to save time.
// It has done nothing but wait for its set-up. Later workers are not started early,
// because the worker before could then tamper with them while they are unconfined.
type standby struct {
	*process.Process
	environment []string
	// handover carries the sandbox's files, which did not exist at the start.
	handover *os.File
}

// startStandby returns nil if it cannot: the run then starts a worker, and reports why that fails.
func startStandby(life context.Context) *standby {
	syscall.ForkLock.RLock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(pair[0])
		unix.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil
	}
	s := &standby{environment: workerEnvironment(scratch.Home()), handover: os.NewFile(uintptr(pair[0]), "handover")}
	theirs := os.NewFile(uintptr(pair[1]), "handover")
	defer theirs.Close()
	if s.Process, err = process.Start(life, process.Spec{Name: workerName, Dir: "/", Env: s.environment, Files: []*os.File{theirs}}); err != nil {
		s.handover.Close()
		return nil
	}
	return s
}

// useFor returns the standby as the process that spec describes. The worker enters the
// directory itself. If spec needs a launcher or another environment, useFor stops the
// standby and returns nil.
func (s *standby) useFor(ctx context.Context, spec process.Spec) *process.Process {
	if s == nil {
		return nil
	}
	var descriptors []int
	for _, file := range spec.Files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	usable := spec.Wrap == nil && slices.Equal(spec.Env, s.environment)
	if usable && len(descriptors) > 0 {
		usable = unix.Sendmsg(int(s.handover.Fd()), []byte{0}, unix.UnixRights(descriptors...), nil, 0) == nil
	}
	if !usable {
		s.stop()
		return nil
	}
	s.handover.Close()
	context.AfterFunc(ctx, s.Kill)
	return s.Process
}

func (s *standby) stop() {
	if s != nil {
		s.handover.Close()
		s.Close()
	}
}

// receiveHandover is the worker's side of useFor. It returns the sandbox's files.
func receiveHandover(setup workerSetup) (files []int, err error) {
	defer unix.Close(process.FirstFileFD)
	if err := unix.Chdir(setup.WorkDir); err != nil || setup.Files == 0 {
		return nil, err
	}
	control := make([]byte, unix.CmsgSpace(4*setup.Files))
	_, size, _, _, err := unix.Recvmsg(process.FirstFileFD, make([]byte, 1), control, 0)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if len(messages) == 1 {
		files, err = unix.ParseUnixRights(&messages[0])
	}
	if len(files) != setup.Files {
		return nil, errors.Join(fmt.Errorf("%d of the sandbox's %d files arrived", len(files), setup.Files), err)
	}
	return files, nil
}
