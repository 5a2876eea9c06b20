package plugins

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/process"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	"github.com/sandwitness/sandwitness/plugins/internal/wire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// workerEnv is set in the environment of a worker.
const workerEnv = "SANDWITNESS_WORKER"

// A workerSetup is the runner's first message. The sandbox's payload follows it, and then
// come orders. The worker answers the set-up and each order with a workerReply.
type workerSetup struct {
	WorkDir      string
	Files        int
	PayloadSize  int
	FromStandby  bool
	DenySignals  []syscall.Signal
	RunnerPid    int
	PidNamespace string
	Network      networkID
	Entitlements []*runnerv1.Entitlement
	// Unapplied is set for an actor with no sandbox, whose order to apply does nothing.
	Unapplied bool
	// CommandEnvironment is added to the worker's own for the commands of run steps.
	CommandEnvironment []string
}

// An order asks for one thing. Ports come on either side of the one apply, and attempts after it.
type order struct {
	Port    *runnerv1.Port
	Apply   bool
	Attempt *runnerv1.Attempt
	StepID  string
	Look    *tree.Look
	Site    *tree.Look
	// Remove is the path of a file or an empty folder.
	Remove    string
	Extension *extensionCall
}

// A workerReply has only the fields that answer what was asked.
type workerReply struct {
	Hardening    []*runnerv1.Hardening
	Port         *runnerv1.PortResult
	Attempt      *runnerv1.AttemptResult
	DenySignal   *runnerv1.DenySignal
	Sight        *tree.Sight
	Site         *tree.Site
	Surroundings surroundings
	// Outcome and Error say how Apply ended. Reply and Sandboxed are what it left in the [Worker].
	Outcome, Error string
	Reply          []byte
	Sandboxed      *bool
	// Opened is the descriptor that the attempt opened, or -1.
	Opened int
	// Secret and Handle are what issuing and consuming an extension gave.
	Secret []byte
	Handle int64
}

// workerState is what probes need, gathered before the policy can forbid that.
type workerState struct {
	workerSetup
	channel
	pid int
	// adrift is set if a launcher keeps the worker from entering ${WORK}.
	adrift bool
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

func isWorker() bool { return os.Getenv(workerEnv) != "" || isLaunched() }

// runtimeEnvironment keeps the Go runtime and glibc from making calls of their
// own, such as reading cgroup files, and from interrupting an attempt.
func runtimeEnvironment() []string {
	return []string{workerEnv + "=1", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1", "MALLOC_ARENA_MAX=1"}
}

// work is a worker's main function. It obeys the runner's orders until the pipe closes.
// A built-in runner's worker has not initialised protobuf, so here a message is only a struct.
func work(backend Backend) error {
	opened, err := openChannel()
	if err != nil {
		return fmt.Errorf("connect to the runner: %w", err)
	}
	requests, replies := bufio.NewReader(opened.requests), opened.replies
	state := &workerState{channel: opened, pid: os.Getpid(), lastOpened: -1}
	if err := wire.Receive(requests, &state.workerSetup); err != nil {
		return fmt.Errorf("read the set-up: %w", err)
	}
	worker := &Worker{Payload: make([]byte, state.PayloadSize)}
	if _, err := io.ReadFull(requests, worker.Payload); err != nil {
		return fmt.Errorf("read the payload: %w", err)
	}
	if worker.Files, err = state.prepare(); err != nil {
		return err
	}
	description := backend.Describe()
	var ready workerReply
	apply := backend.Apply
	if isLaunched() {
		// Every refusal must be the launcher's, so the worker adds none of its own.
		apply, ready.Surroundings = func(*Worker) error { return nil }, state.survey()
	} else if description.Harden != nil {
		if ready.Hardening, err = description.Harden(state.Entitlements); err != nil {
			return err
		}
	}
	if state.Unapplied {
		apply = func(*Worker) error { return nil }
	}
	err = wire.Send(replies, ready)

	probes, confined := probesOf(description), false
	for err == nil {
		var next order
		if err := wire.Receive(requests, &next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var reply workerReply
		var refusal error
		switch {
		case next.Port != nil:
			reply.Port, err = openPort(description.Ports, next.Port)
		case next.Apply && !confined:
			refusal, confined = apply(worker), true
			reply = workerReply{Outcome: outcomeOK, Reply: worker.Reply, Sandboxed: worker.Sandboxed}
			if refusal != nil {
				reply = workerReply{Outcome: outcomeOf(refusal, outcomeApplyFailed), Error: refusal.Error()}
			}
		case next.Attempt != nil && confined:
			beforeStep(next.StepID)
			reply, err = state.step(probes, next.Attempt)
		case next.Extension != nil && confined:
			count := state.signals.during(func() { reply = next.Extension.perform(description.Extensions) })
			reply.DenySignal = count
		case next.Look != nil:
			reply.Sight = new(next.Look.Take())
		case next.Site != nil:
			reply.Site = new(next.Site.Site())
		case next.Remove != "":
			if failure := os.Remove(next.Remove); failure != nil {
				reply.Error = failure.Error()
			}
		default:
			err = errors.New("an order came out of turn")
		}
		if err == nil {
			err = errors.Join(refusal, wire.Send(replies, reply))
		}
	}
	return err
}

// prepare does what the policy may forbid later, and returns the descriptors of the sandbox's files.
func (w *workerState) prepare() ([]int, error) {
	files, err := w.openFiles()
	if err != nil {
		return nil, fmt.Errorf("take the set-up: %w", err)
	}
	// The launcher started in CWD, but relative targets start at ${WORK}.
	w.adrift = isLaunched() && unix.Chdir(w.WorkDir) != nil
	if w.PidNamespace != "" {
		ours := pidNamespace()
		w.isolated = ours != "" && ours != w.PidNamespace
	}
	w.environment = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.Contains(runtimeEnvironment(), entry)
	})
	if err := unix.Pipe(w.childPipe[:]); err != nil {
		return nil, err
	}
	process.SealDescriptors()
	for _, fd := range append([]int{process.RequestFD, process.ReplyFD, w.childPipe[0], w.childPipe[1]}, files...) {
		unix.CloseOnExec(fd)
	}
	process.FollowParent()
	if err := setLimits(); err != nil && !isLaunched() { // a launcher may forbid it
		return nil, err
	}
	w.signals, err = countSignals(w.DenySignals)
	return files, err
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

func (w *workerState) step(probes probeSet, attempt *runnerv1.Attempt) (workerReply, error) {
	if w.lastOpened >= 0 {
		unix.Close(w.lastOpened)
		w.lastOpened = -1
	}
	call := &Call{Attempt: attempt, Result: &runnerv1.AttemptResult{}, view: tree.View{Dir: w.WorkDir}, worker: w}
	probe := probes.find(attempt)
	if probe == nil {
		return workerReply{}, fmt.Errorf("the runner describes the probe %q and its worker does not", call.Action)
	}
	takeOutput := recordOutput(attempt, w.stdout, w.stderr)
	count := w.signals.during(func() { probe.attempt(call) })
	takeOutput(call.Result)
	return workerReply{Attempt: call.Result, DenySignal: count, Opened: w.lastOpened}, nil
}

// workerEnvironment passes on nothing of the user's but the home directory.
func workerEnvironment(home string) []string {
	environment := append(runtimeEnvironment(), "PATH="+systemPath)
	if home != "" {
		environment = append(environment, "HOME="+home)
	}
	return environment
}
