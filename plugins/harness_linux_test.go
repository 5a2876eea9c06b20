package plugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/internal/testenv"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// The test binary is its own runner and worker.
func TestMain(m *testing.M) {
	if isWorker() || os.Getenv(runnerv1.CookieKey) != "" {
		Serve(testBackend{})
	}
	os.Exit(m.Run())
}

// testBackend reads policies such as "deny 257" and "kill 59", which name
// a system call by number, and "refuse" and "crash".
type testBackend struct {
	adjust func(*Job, *Sandbox)
}

// narrowed is the state that the "narrow" probe changes in a worker.
var narrowed bool

func (testBackend) Describe() Description {
	own := func(action string, attempt func(*Call) error) Probe {
		return Probe{Kind: "test", Action: action, Attempt: attempt, Replay: action == "narrow"}
	}
	return Description{Name: "test", Version: "1.2", Formats: []string{"test"}, Probes: []Probe{
		own("raise", func(c *Call) error { return unix.Kill(os.Getpid(), unix.SignalNum(c.Target)) }),
		own("panic", func(*Call) error { panic("a faulty probe") }),
		own("narrow", func(*Call) error {
			narrowed = true
			return nil
		}),
		own("wide", func(c *Call) error {
			if narrowed {
				c.Result.Kr = new(int32(1100))
				return errors.New("narrowed")
			}
			return nil
		}),
	}}
}

func (b testBackend) Prepare(_ context.Context, job *Job) (*Sandbox, error) {
	sandbox := &Sandbox{
		Payload:      job.Request.Policy.Sources[0].Text,
		DenialErrnos: []syscall.Errno{unix.EPERM},
		DenySignals:  []syscall.Signal{unix.SIGSYS, unix.SIGUSR2},
	}
	if b.adjust != nil {
		b.adjust(job, sandbox)
	}
	return sandbox, nil
}

func (testBackend) Apply(worker *Worker) error {
	verb, call, _ := strings.Cut(string(worker.Payload), " ")
	verdict := uint32(unix.SECCOMP_RET_ERRNO | unix.EPERM)
	switch verb {
	case "":
		return nil
	case "refuse":
		return errors.New("refused")
	case "crash":
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(3)
	case "kill":
		verdict = unix.SECCOMP_RET_KILL_PROCESS
	}
	if unix.Gettid() != os.Getpid() {
		return errors.New("not on the first thread")
	}
	number, _ := strconv.Atoi(call)
	// The runtime needs clone and mmap too, so those are told by an argument.
	offset, value := 0, number
	switch number {
	case unix.SYS_CLONE:
		offset, value = 16, int(unix.SIGCHLD)
	case unix.SYS_MMAP:
		offset, value = 32, unix.PROT_READ|unix.PROT_EXEC
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(number), Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(value), Jf: 1},
		{Code: unix.BPF_RET, K: verdict},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program))); errno != 0 {
		return errno
	}
	runtime.KeepAlive(filter)
	worker.Sandboxed = new(true)
	return nil
}

// request makes a plan of steps written "action target to". The steps of spawn
// have a shell script after the action.
func request(t *testing.T, policy string, steps ...string) *runnerv1.RunRequest {
	t.Helper()
	r := &runnerv1.RunRequest{
		Policy:  &runnerv1.Policy{Format: "test", Sources: []*runnerv1.Source{{Text: []byte(policy)}}},
		Options: &runnerv1.RunOptions{ScratchDir: filepath.Join(testenv.Dir(t), "w")},
		Fixtures: &runnerv1.Fixtures{
			Dirs: []string{"${WORK}/empty"},
			Files: []*runnerv1.FileFixture{
				{Path: "${WORK}/file", Content: []byte("${WORK} $${WORK} ${x} $${x}")},
				{Path: "${WORK}/full/é"},
				{Path: "${WORK}/script", Content: []byte("#!/no/such/shell\n"), Mode: new(uint32(0o755))},
			},
			Symlinks: []*runnerv1.SymlinkFixture{{Path: "${WORK}/link", Target: "file"}},
			Listeners: []*runnerv1.ListenerFixture{
				{Name: "web", Network: "tcp"}, {Name: "dns", Network: "udp"}, {Name: "bus", Network: "unix"},
			},
		},
	}
	for i, text := range steps {
		words := append(strings.Fields(text), "", "")
		attempt := &runnerv1.Attempt{Action: words[0], Target: words[1], To: words[2]}
		if script, ok := strings.CutPrefix(text, "sh "); ok {
			attempt = &runnerv1.Attempt{Action: "spawn", Target: "/bin/sh", Args: []string{"-c", script}}
		}
		r.Steps = append(r.Steps, &runnerv1.Step{Id: strconv.Itoa(i), Attempt: attempt})
	}
	return r
}

// A record is the stream of one run.
type record struct {
	grpc.ServerStream
	ctx      context.Context
	events   []*runnerv1.RunResponse
	steps    []*runnerv1.StepResult
	finished *runnerv1.Finished
}

func (r *record) Context() context.Context { return r.ctx }

func (r *record) Send(sent *runnerv1.RunResponse) error {
	encoded, err := proto.Marshal(sent)
	if err != nil {
		return err
	}
	event := &runnerv1.RunResponse{}
	if err := proto.Unmarshal(encoded, event); err != nil {
		return err
	}
	r.events = append(r.events, event)
	if step := event.GetStep(); step != nil {
		r.steps = append(r.steps, step)
	}
	r.finished = event.GetFinished()
	return nil
}

// runWith runs a request, and checks its outcome and that ${WORK} is gone.
func runWith(ctx context.Context, t *testing.T, backend Backend, r *runnerv1.RunRequest, outcome string) *record {
	t.Helper()
	stream := &record{ctx: ctx}
	if err := newService(context.Background(), backend).Run(r, stream); err != nil {
		t.Fatal(err)
	}
	if stream.finished.GetOutcome() != outcome {
		t.Fatalf("finished with %v, want %s", stream.finished, outcome)
	}
	if !absent(r.Options.ScratchDir) {
		t.Error("the scratch directory is left")
	}
	return stream
}

func runOK(t *testing.T, r *runnerv1.RunRequest) []*runnerv1.StepResult {
	t.Helper()
	return runWith(t.Context(), t, testBackend{}, r, outcomeOK).steps
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

// hang returns a step that never ends, and a function that waits for its pid.
func hang(t *testing.T) (step string, await func() string) {
	path := filepath.Join(testenv.Dir(t), "pid")
	return "sh sleep 60 & echo $! >" + path + "; wait", func() string {
		var pid []byte
		eventually(t, "the step hangs", func() bool {
			pid, _ = os.ReadFile(path)
			return len(pid) > 0
		})
		return strings.TrimSpace(string(pid))
	}
}

func dead(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err != nil || strings.Contains(string(stat), ") Z ")
}

// launchWith puts a launcher in front of each worker.
func launchWith(launcher ...string) testBackend {
	return testBackend{adjust: func(_ *Job, sandbox *Sandbox) {
		sandbox.Wrap = func(cmd *exec.Cmd) error {
			cmd.Path, cmd.Args = launcher[0], append(launcher, cmd.Args...)
			return nil
		}
	}}
}
