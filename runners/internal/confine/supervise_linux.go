package confine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/startup"
	"github.com/sandwitness/sandwitness/internal/tempdir"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// brokerName is the argv[0] of a broker that is not a twin. Its socket and the front's name follow.
const brokerName = "sandwitness-broker"

// A supervisor is the broker's process, apart from the serving of calls.
type supervisor struct {
	*request
	front    *os.File
	frontPID int
	journal  *journal
	// recorder is nil unless the run is recorded or traced.
	recorder *recorder
	child    *linux.Child
	// broker is nil if nested is not.
	broker *broker.Broker
	// nested is nil unless an outer sandbox's broker serves the program.
	nested *linux.Nested
	// brokePromise is set if the program itself is being killed for that.
	brokePromise atomic.Bool

	// tracer also reaps our children. The fields below, and the program's pid, are
	// used only on its thread, so that the pid cannot be reused meanwhile.
	tracer  *tracer.Tracer
	ended   bool
	changes int32
	// ending, if set, tells the front of the end, which waits for the other processes.
	ending func()
}

// frontOf returns the socket to the front and the front's arguments, if this process is a broker.
func frontOf(args []string) (socket int, frontArgs []string, ok bool) {
	if startup.IsTwin() {
		twin, _ := startup.TakeTwin()
		return twin.Socket, args, true
	}
	if len(args) < 3 || args[0] != brokerName {
		return 0, nil, false
	}
	socket, err := strconv.Atoi(args[1])
	return socket, args[2:], err == nil
}

func asBroker(args []string) (status int, ok bool) {
	fd, args, ok := frontOf(args)
	if !ok {
		return 0, false
	}
	unix.CloseOnExec(fd)
	// The front first sends what it inherited, and so the program must. A twin does nothing
	// until then, as the front may have no use for it.
	front := os.NewFile(uintptr(fd), "front")
	var state startup.State
	if binary.Read(front, binary.NativeEndian, &state) != nil {
		return exitOS, true
	}
	state.Adopt()
	r, err := parse(filepath.Base(args[0]), args[1:])
	if err != nil {
		return complain(brokerName, err), true
	}
	nameProcess(r.name)
	// The broker outlives all that might use the folder. Without one there is nothing to hold.
	if release, err := tempdir.Hold(r.tempDir); err == nil {
		defer release()
	}
	s := &supervisor{request: r, front: front, frontPID: os.Getppid()}
	s.tracer = tracer.New(s.childChanged)
	if err := s.start(); err != nil {
		if s.child != nil {
			s.child.Abandon()
		}
		s.tell(exited(complain(r.name, err)), "")
		return 0, true
	}
	s.tell(continued, "") // for the program's pid
	go s.relaySignals()
	if s.tracer.Run() != nil {
		return exitOS, true // the front reports that we have died
	}
	s.flush()
	s.end()
	if s.broker != nil {
		s.broker.Drain()
	}
	return 0, true
}

// nameProcess replaces "exe", in ps and in the log until the program has started.
func nameProcess(name string) {
	if text, err := unix.BytePtrFromString(name); err == nil {
		_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0)
	}
}

func exited(status int) syscall.WaitStatus { return syscall.WaitStatus(status << 8) }

func (s *supervisor) start() error {
	prepared, program, err := s.prepare(s.observe)
	if err != nil {
		return err
	}
	plan := prepared.Linux
	defer plan.Close()
	if s.journal, err = openJournal(s.logOutput(), s.runForSummary()); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("prctl(PR_SET_CHILD_SUBREAPER): %w", err)
	}
	inherited := inheritedDescriptors()
	if s.child, err = plan.Fork(program, s.command, s.environment()); err != nil {
		return err
	}
	if err := s.serve(plan, devicesOf(inherited)); err != nil {
		return err
	}
	if err := withdraw(inherited); err != nil {
		return err
	}
	return s.child.Run()
}

// serve starts the broker, or hands the policy to the one that we are under.
func (s *supervisor) serve(plan *linux.Plan, devices []uint64) (err error) {
	if plan.Nested {
		s.nested, err = plan.Nest(s.child, devices, s.hear)
		return err
	}
	// With no processor to spare, Go's monitor wakes every 20 µs to take back the one that waits for calls.
	const waitingThreads = 2 // one for calls, and the tracer
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), waitingThreads+1))
	s.broker, err = plan.Serve(linux.Sandbox{PID: s.child.PID, Listener: s.child.Listener, Inherited: devices, Log: s.hear, Tracer: s.tracer})
	return err
}

// flush waits for the events that an outer broker has sent.
func (s *supervisor) flush() {
	if s.nested != nil {
		s.nested.Flush()
	}
}

func (s *supervisor) observe(p *format.Policy) (_ func(pledge.Promises), err error) {
	var trace string
	if p.Profile != nil {
		trace = p.Profile.Trace
	}
	if err := host.CheckOutputs(s.logOutput(), s.recordOutput(), traceOutput(trace)); err != nil {
		return nil, err
	}
	switch {
	case trace == "" && s.record == "":
		return nil, nil
	case p.Pledge != nil:
		return nil, failure{exitUsage, errors.New("a run cannot be recorded under a pledge, as recording needs a profile")}
	}
	s.recorder, err = openRecorder(p.Model, s.recordOutput(), trace)
	return s.recorder.promise, err
}

func (s *supervisor) hear(event broker.Event) {
	if s.recorder != nil {
		s.recorder.note(event)
	}
	if event.Fatal && event.PID == s.child.PID {
		s.brokePromise.Store(true)
	}
	if !event.Quiet {
		s.journal.record(event)
	}
}

// end lets the front go, if it was kept waiting.
func (s *supervisor) end() {
	if s.ending != nil {
		s.ending()
		s.ending = nil
	}
}

func devicesOf(descriptors []int) []uint64 {
	var devices []uint64
	for _, fd := range descriptors {
		var stat unix.Stat_t
		if unix.Fstat(fd, &stat) == nil && stat.Rdev != 0 {
			devices = append(devices, stat.Rdev)
		}
	}
	return devices
}

// withdraw leaves the program's process group, directory and descriptors. The
// program needs us to shut down cleanly, so no polite signal ends us either.
func withdraw(inherited []int) error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(null)
	if err := errors.Join(unix.Setpgid(0, 0), unix.Chdir("/")); err != nil {
		return err
	}
	for _, signal := range relayed {
		_ = sigaction.Ignore.Set(signal)
	}
	for _, fd := range inherited {
		if fd > unix.Stderr {
			unix.Close(fd)
		} else if err := unix.Dup3(null, fd, 0); err != nil {
			return err
		}
	}
	return nil
}
