package launch

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/testing/headstart"
)

const (
	// exitGrace is how long a runner has to clean up once its lifeline pipe is closed.
	exitGrace = 2 * time.Second
	// drainGrace bounds the wait for output pipes that a descendant still holds.
	drainGrace = 200 * time.Millisecond
	tailBytes  = 4 << 10
)

// A Process is a runner's process, or ssh's, in the form that go-plugin drives. The
// library's own form shares our stdin, kills one process and not its group, and
// waits for as long as any descendant holds a pipe.
type Process struct {
	cmd *exec.Cmd
	// lifeline is our end of a pipe. The process cleans up and exits when it closes.
	lifeline *os.File
	stdout   *io.PipeReader
	stderr   tail
	// exited is closed once the process is reaped and its group is killed.
	exited chan struct{}
}

func newProcess(path string) *Process {
	cmd := exec.Command(path)
	cmd.Env = headstart.Environment()
	// A group of its own keeps the terminal's Ctrl-C from it, so that we can stop it cleanly.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = drainGrace
	return &Process{cmd: cmd, exited: make(chan struct{})}
}

// start starts the process, once attach has given it its end of the lifeline.
func (p *Process) start(attach func(lifeline *os.File)) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	attach(theirs)
	reader, writer := io.Pipe()
	p.cmd.Stdout, p.cmd.Stderr = writer, &p.stderr
	if err := p.cmd.Start(); err != nil {
		ours.Close()
		return err
	}
	p.lifeline, p.stdout = ours, reader
	go p.watch(func() { writer.Close() })
	return nil
}

// adopt is start for a runner that is running already.
func (p *Process) adopt(early *headstart.Runner) {
	reader, writer := io.Pipe()
	p.cmd.Process, p.lifeline, p.stdout = early.Process, early.Lifeline, reader
	var copies sync.WaitGroup
	for from, to := range map[*os.File]io.Writer{early.Stdout: writer, early.Stderr: &p.stderr} {
		copies.Go(func() {
			defer from.Close()
			_, _ = io.Copy(to, from) // An error ends the output too.
		})
	}
	go p.watch(func() {
		// These fail only for a pipe that has been read to its end.
		_ = early.Stdout.SetReadDeadline(time.Now().Add(drainGrace))
		_ = early.Stderr.SetReadDeadline(time.Now().Add(drainGrace))
		copies.Wait()
		writer.Close()
	})
}

// watch waits for the process to end.
func (p *Process) watch(endOutput func()) {
	_ = p.cmd.Wait() // ProcessState says how it ended.
	p.killGroup()
	endOutput()
	close(p.exited)
}

// StartPiped starts a program that has our whole environment, and is spoken to on its
// standard input and output. The end of its input is its lifeline.
func StartPiped(program string, args ...string) (*Process, io.Writer, error) {
	p := newProcess(program)
	p.cmd.Args = append(p.cmd.Args, args...)
	p.cmd.Env = os.Environ()
	err := p.start(func(lifeline *os.File) { p.cmd.Stdin = lifeline })
	return p, p.lifeline, err
}

func (p *Process) started() bool { return p.cmd.Process != nil }

func (p *Process) killGroup() {
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // The group is usually empty.
}

// HasExited reports whether the process has been reaped.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Stop closes the lifeline, and kills the process if it has not exited after exitGrace.
func (p *Process) Stop() {
	if !p.started() {
		return
	}
	p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(exitGrace):
		_ = p.Kill(context.Background())
		<-p.exited
	}
}

// HowItEnded says how a stopped process ended, and what it last wrote to stderr.
func (p *Process) HowItEnded() string {
	var words string
	if state := p.cmd.ProcessState; state != nil && !state.Success() {
		words = " (" + state.String() + ")"
	}
	if last := p.stderr.String(); last != "" {
		words += "\nits stderr ends:\n" + last
	}
	return words
}

// Start implements go-plugin's runner.Runner, as do the methods after it. The
// process is already running when go-plugin gets it.
func (p *Process) Start(context.Context) error { return nil }

func (p *Process) Kill(context.Context) error {
	if p.started() && !p.HasExited() {
		p.killGroup()
		// It may have left its group, or be blocked on output that nobody reads.
		_ = p.cmd.Process.Kill()
		p.stdout.Close()
	}
	return nil
}

func (p *Process) Wait(context.Context) error {
	<-p.exited
	return nil
}

func (p *Process) ID() string { return strconv.Itoa(p.cmd.Process.Pid) }

func (p *Process) Name() string { return p.cmd.Path }

func (p *Process) Stdout() io.ReadCloser { return p.stdout }

// Stderr gives go-plugin nothing to log: the real stream goes to the tail.
func (p *Process) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (p *Process) Diagnose(context.Context) string { return "" }

func (p *Process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (p *Process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	last []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, data...)
	t.last = t.last[max(0, len(t.last)-tailBytes):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.last))
}
