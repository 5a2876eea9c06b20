// Package process starts the running executable afresh, and sees to it that
// neither the new process nor its descendants outlive their use.
package process

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// The descriptors that the new process finds open.
const (
	RequestFD   = 3
	ReplyFD     = 4
	FirstFileFD = 5
)

// Spec says how to start a process.
type Spec struct {
	Name  string
	Dir   string
	Env   []string
	Files []*os.File
	// Wrap, if set, may put a launcher in front of the process.
	Wrap func(*exec.Cmd) error
	// Launcher, if set, is a whole command line that leads to the process. It is
	// spoken to on its standard input and output.
	Launcher []string
}

// A Process leads a session of its own.
type Process struct {
	Pid               int
	Requests, Replies *os.File
	Stdout, Stderr    *Capture

	cmd     *exec.Cmd
	wrapped bool
	// gentle is set if the process is asked to end before it is killed.
	gentle bool
	gone   chan struct{}
}

// Start starts the process, which is killed when ctx is done.
func Start(ctx context.Context, spec Spec) (_ *Process, err error) {
	const requests, replies, stdout, stderr, pipeCount = 0, 1, 2, 3, 4
	var ours, theirs []*os.File
	defer func() {
		closeAll(theirs)
		if err != nil {
			closeAll(ours)
		}
	}()
	for i := range pipeCount {
		readEnd, writeEnd, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if i == requests {
			ours, theirs = append(ours, writeEnd), append(theirs, readEnd)
		} else {
			ours, theirs = append(ours, readEnd), append(theirs, writeEnd)
		}
	}
	cmd := &exec.Cmd{
		Dir:         spec.Dir,
		Env:         spec.Env,
		ExtraFiles:  append([]*os.File{theirs[requests], theirs[replies]}, spec.Files...),
		Stdout:      theirs[stdout],
		Stderr:      theirs[stderr],
		SysProcAttr: &syscall.SysProcAttr{}, // for Wrap to fill in
	}
	image, err := pointAtSelf(cmd, spec.Wrap != nil)
	if err != nil {
		return nil, err
	}
	if image != nil {
		theirs = append(theirs, image)
	}
	cmd.Args = []string{spec.Name}
	if spec.Wrap != nil {
		cmd.Args = []string{cmd.Path}
		if err := spec.Wrap(cmd); err != nil {
			return nil, err
		}
	}
	launched := len(spec.Launcher) > 0
	if launched {
		throughLauncher(cmd, spec.Launcher)
	}
	p := &Process{Requests: ours[requests], Replies: ours[replies], cmd: cmd, wrapped: spec.Wrap != nil || launched, gentle: launched, gone: make(chan struct{})}
	started := make(chan error)
	go p.supervise(ctx, started)
	if err := <-started; err != nil {
		return nil, err
	}
	p.Stdout, p.Stderr = capture(ours[stdout]), capture(ours[stderr])
	return p, nil
}

func (p *Process) supervise(ctx context.Context, started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.gone)

	if p.cmd.SysProcAttr == nil {
		p.cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	p.cmd.SysProcAttr.Setsid = true
	killDescendants, err := startTiedToUs(p.cmd)
	if err != nil {
		started <- err
		return
	}
	p.Pid = p.cmd.Process.Pid
	started <- nil
	stop := context.AfterFunc(ctx, p.Kill)
	defer stop()
	_ = p.cmd.Wait() // the status is in ProcessState
	killDescendants()
	// A descendant that we may not kill, such as one of root's, could hold the pipe open.
	_ = p.Replies.SetReadDeadline(time.Now().Add(time.Second)) // it may be closed already
}

// Kill does not wait for the end, but for a launcher's time of grace.
func (p *Process) Kill() {
	if p.gentle {
		p.askToEnd()
	}
	_ = p.cmd.Process.Kill() // fails only when it has ended already
}

// Gone is closed when the process and its descendants have ended.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// Wait waits for the end, and returns the signal that caused it, or zero, and
// a description.
func (p *Process) Wait() (syscall.Signal, string) {
	<-p.gone
	state := p.cmd.ProcessState
	if state == nil {
		return 0, "status unknown"
	}
	status := state.Sys().(syscall.WaitStatus)
	switch {
	case status.Signaled():
		return status.Signal(), state.String()
	case p.wrapped && status.ExitStatus() > 128 && status.ExitStatus() <= 128+64:
		// Launchers report their child's signal as shells do.
		return syscall.Signal(status.ExitStatus() - 128), state.String()
	}
	return 0, state.String()
}

// Succeeded reports whether the process has ended, with the status zero.
func (p *Process) Succeeded() bool {
	select {
	case <-p.gone:
		return p.cmd.ProcessState != nil && p.cmd.ProcessState.Success()
	default:
		return false
	}
}

// DiscardOutput drops what the process has printed so far.
func (p *Process) DiscardOutput() {
	p.Stdout.Take()
	p.Stderr.Take()
}

// Close kills whatever still runs, waits for it, and releases the pipes.
func (p *Process) Close() {
	p.Kill()
	<-p.gone
	closeAll([]*os.File{p.Requests, p.Replies, p.Stdout.file, p.Stderr.file})
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
