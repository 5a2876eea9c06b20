package fleet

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

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const (
	// exitGrace is how long a runner has to clean up once its lifeline is cut.
	exitGrace = 2 * time.Second
	// drainGrace bounds the wait for output pipes that a descendant still holds.
	drainGrace = 200 * time.Millisecond
	tailBytes  = 4 << 10
)

// A process is a runner's process, in the form that go-plugin drives. The
// library's own form shares our stdin, kills one process and not its group, and
// waits for as long as any descendant holds a pipe.
type process struct {
	cmd      *exec.Cmd
	lifeline *os.File
	stdout   *io.PipeReader
	stderr   tail
	// exited is closed once the process is reaped and its group is killed.
	exited chan struct{}
}

func newProcess(path string) *process {
	cmd := exec.Command(path)
	cmd.Env = environment()
	// In a group of its own it is spared the terminal's Ctrl-C, and we stop it in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = drainGrace
	return &process{cmd: cmd, exited: make(chan struct{})}
}

// environment is what a runner may know of ours. Tokens and the like stay
// behind, as a specimen can spawn programs that print what they inherit.
func environment() []string {
	var kept []string
	for _, entry := range os.Environ() {
		switch name, _, _ := strings.Cut(entry, "="); {
		case name == "HOME", name == "PATH", name == "TMPDIR", name == "LANG", strings.HasPrefix(name, "LC_"):
			kept = append(kept, entry)
		}
	}
	return kept
}

// Start implements go-plugin's runner.Runner, as do the other exported methods.
func (p *process) Start(context.Context) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	reader, writer := io.Pipe()
	p.cmd.ExtraFiles = []*os.File{theirs}
	p.cmd.Env = append(p.cmd.Env, runnerv1.LifelineEnv+"=3")
	p.cmd.Stdout, p.cmd.Stderr = writer, &p.stderr
	if err := p.cmd.Start(); err != nil {
		ours.Close()
		return err
	}
	p.lifeline, p.stdout = ours, reader
	go func() {
		_ = p.cmd.Wait() // ProcessState says how it ended.
		p.killGroup()
		writer.Close()
		close(p.exited)
	}()
	return nil
}

func (p *process) started() bool { return p.cmd.Process != nil }

func (p *process) killGroup() {
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // The group is usually empty.
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// stop asks the process to go, and kills it if it stays.
func (p *process) stop() {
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

// epitaph says how a stopped process ended, and what it last wrote to stderr.
func (p *process) epitaph() string {
	if !p.started() {
		return ""
	}
	var words string
	if state := p.cmd.ProcessState; state != nil && !state.Success() {
		words = " (" + state.String() + ")"
	}
	if last := p.stderr.String(); last != "" {
		words += "\nits stderr ends:\n" + last
	}
	return words
}

func (p *process) Kill(context.Context) error {
	if p.started() && !p.hasExited() {
		p.killGroup()
		// It may have left its group, or be blocked on output that nobody reads.
		_ = p.cmd.Process.Kill()
		p.stdout.Close()
	}
	return nil
}

func (p *process) Wait(context.Context) error {
	<-p.exited
	return nil
}

func (p *process) ID() string {
	if !p.started() {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (p *process) Name() string { return p.cmd.Path }

func (p *process) Stdout() io.ReadCloser { return p.stdout }

// Stderr gives go-plugin nothing to log: the real stream goes to the tail.
func (p *process) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (p *process) Diagnose(context.Context) string { return "" }

func (p *process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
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
