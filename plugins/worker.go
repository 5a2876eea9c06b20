package plugins

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/plugins/internal/process"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	"github.com/sandwitness/sandwitness/plugins/internal/wire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// The runner and a worker take turns:
//
//	runner: workerSetup, payload             worker: Applied, with its hardening
//	runner: orderPort, nothing, Port         worker: PortResult
//	runner: orderApply, nothing, nothing     worker: applyReport
//	runner: orderAttempt, step id, Attempt   worker: StepResult, the descriptor that it opened
//
// Ports come on either side of the one apply, and attempts after it.
const (
	orderPort    = "port"
	orderApply   = "apply"
	orderAttempt = "attempt"
)

// workerEnv is set in the environment of a worker.
const workerEnv = "SANDWITNESS_WORKER"

type workerSetup struct {
	WorkDir      string
	Files        int
	FromStandby  bool
	DenySignals  []syscall.Signal
	RunnerPid    int
	PidNamespace string
	Entitlements []*runnerv1.Entitlement
}

type applyReport struct {
	Outcome   string
	Error     string
	Reply     []byte
	Sandboxed *bool
}

// workerState is what probes need, gathered before the policy can forbid that.
type workerState struct {
	workerSetup
	pid int
	// files are the descriptors of the sandbox's files.
	files []int
	// isolated is set in another pid namespace than the runner's.
	isolated bool
	// environment is for the programs that spawn starts.
	environment []string
	// childPipe is what a forked child reads, to wait until it may exit.
	childPipe [2]int
	// lastOpened is the descriptor that the last step opened, or -1.
	lastOpened int
	signals    *signalCounter
}

// A worker stays on its first thread. Only during init is the main goroutine sure to be there.
func init() {
	if isWorker() {
		runtime.LockOSThread()
	}
}

func isWorker() bool { return os.Getenv(workerEnv) != "" }

// runtimeEnvironment keeps the Go runtime and glibc from making calls of their
// own, such as reading cgroup files, and from interrupting an attempt.
func runtimeEnvironment() []string {
	return []string{workerEnv + "=1", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1", "MALLOC_ARENA_MAX=1"}
}

// work is a worker's main function. It obeys the runner's orders until the pipe closes.
func work(backend Backend) error {
	// Protobuf builds a message's tables at its first use. A standby has time for that now.
	for _, message := range []proto.Message{&runnerv1.Attempt{}, &runnerv1.StepResult{}, &runnerv1.AttemptResult{}} {
		proto.Size(message)
	}
	requests, replies := bufio.NewReader(wire.FD(process.RequestFD)), wire.FD(process.ReplyFD)
	parts, err := wire.Receive(requests, 2)
	if err != nil {
		return fmt.Errorf("read the set-up: %w", err)
	}
	state, err := newWorkerState(parts[0])
	if err != nil {
		return err
	}
	description := backend.Describe()
	worker := &Worker{Payload: parts[1], Files: state.files}
	hardening, err := harden(description, state.Entitlements)
	if err != nil {
		return err
	}
	if err := wire.Send(replies, hardening); err != nil {
		return err
	}

	probes, confined := probesOf(description), false
	for {
		parts, err := wire.Receive(requests, 3)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		reply := make([][]byte, 1)
		var refusal error
		switch order := string(parts[0]); {
		case order == orderPort:
			reply[0], err = openPort(description.Ports, parts[2])
		case order == orderApply && !confined:
			refusal, confined = backend.Apply(worker), true
			reply[0], err = json.Marshal(reportOf(worker, refusal))
		case order == orderAttempt && confined:
			beforeStep(string(parts[1]))
			reply[0], err = state.step(probes, parts[2])
			reply = append(reply, []byte(strconv.Itoa(state.lastOpened)))
		default:
			err = fmt.Errorf("the order %q came out of turn", order)
		}
		if err != nil {
			return err
		}
		if err := errors.Join(refusal, wire.Send(replies, reply...)); err != nil {
			return err
		}
	}
}

func harden(description Description, entitlements []*runnerv1.Entitlement) (applied []byte, err error) {
	if description.Harden == nil {
		return nil, nil
	}
	hardening, err := description.Harden(entitlements)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&runnerv1.Applied{Hardening: hardening})
}

func reportOf(worker *Worker, refusal error) applyReport {
	if refusal != nil {
		return applyReport{Outcome: outcomeOf(refusal, outcomeApplyFailed), Error: refusal.Error()}
	}
	return applyReport{Outcome: outcomeOK, Reply: worker.Reply, Sandboxed: worker.Sandboxed}
}

func newWorkerState(setup []byte) (*workerState, error) {
	state := &workerState{pid: os.Getpid(), lastOpened: -1}
	if err := json.Unmarshal(setup, &state.workerSetup); err != nil {
		return nil, err
	}
	var err error
	if state.files, err = state.openFiles(); err != nil {
		return nil, fmt.Errorf("take the set-up: %w", err)
	}
	if state.PidNamespace != "" {
		ours := pidNamespace()
		state.isolated = ours != "" && ours != state.PidNamespace
	}
	state.environment = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.Contains(runtimeEnvironment(), entry)
	})
	if err := unix.Pipe(state.childPipe[:]); err != nil {
		return nil, err
	}
	process.SealDescriptors()
	for _, fd := range append([]int{process.RequestFD, process.ReplyFD, state.childPipe[0], state.childPipe[1]}, state.files...) {
		unix.CloseOnExec(fd)
	}
	process.FollowParent()
	if err := setLimits(); err != nil {
		return nil, err
	}
	state.signals, err = countSignals(state.DenySignals)
	return state, err
}

func (s workerSetup) openFiles() (files []int, err error) {
	if s.FromStandby {
		return receiveHandover(s)
	}
	for i := range s.Files {
		files = append(files, process.FirstFileFD+i)
	}
	return files, nil
}

func setLimits() error {
	// Go raises the limit on open files at start-up, and ForkExec restores it in each child
	// with a call that the policy may deny. Setting the limit ourselves turns that off.
	// macOS may refuse to set it.
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files)
	}
	// A fatal step must leave no core file.
	return syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
}

func (w *workerState) step(probes probeSet, request []byte) ([]byte, error) {
	if w.lastOpened >= 0 {
		unix.Close(w.lastOpened)
		w.lastOpened = -1
	}
	call := &Call{Attempt: &runnerv1.Attempt{}, Result: &runnerv1.AttemptResult{}, view: tree.View{Dir: w.WorkDir}, worker: w}
	if err := proto.Unmarshal(request, call.Attempt); err != nil {
		return nil, err
	}
	probe := probes.find(call.Attempt)
	if probe == nil {
		return nil, fmt.Errorf("the runner describes the probe %q and its worker does not", call.Action)
	}
	count := w.signals.during(func() { probe.attempt(call) })
	result := &runnerv1.StepResult{Attempt: call.Result, DenySignal: count}
	repairText(result.ProtoReflect())
	return proto.Marshal(result)
}

// workerEnvironment passes on nothing of the user's but the home directory.
func workerEnvironment(home string) []string {
	environment := append(runtimeEnvironment(), "PATH=/usr/local/bin:/usr/bin:/bin")
	if home != "" {
		environment = append(environment, "HOME="+home)
	}
	return environment
}
