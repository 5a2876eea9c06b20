//go:build linux

// Package tracer does with ptrace the four things that a seccomp listener cannot
// do for the broker:
//
//   - It restarts a trapped call that a signal interrupted before the broker had
//     received it, which would otherwise fail with EINTR (restart.go). Being traced lets
//     ignored signals interrupt calls too, which it undoes (ignored.go).
//   - It holds a new program before its first instruction, so that the broker can
//     check that it is the one that was judged (stops.go).
//   - It adds a helper thread to a process, to make calls that only that process
//     can make (helper.go).
//   - It carries to the listener the calls that only a nested sandbox's filter
//     traps (carry.go).
//
// A thread can have one tracer, so only those that need one are traced, and the
// broker lets go of a thread when a debugger asks for it.
package tracer

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

// A Syscall is a system call, as a thread's registers give it.
type Syscall struct {
	Number uint32
	Args   [6]uint64
}

// Sandbox is what the tracer needs to know of the broker.
type Sandbox interface {
	// Traps reports whether the filter hands a call to the listener.
	Traps(call Syscall) bool
	// Blocked returns a thread's last trapped call, if that was received and may really
	// block, so that EINTR is what the program expects. Unblocked says that it has ended.
	Blocked(id int) (Syscall, bool)
	Unblocked(id int)
	// Executed is asked when a traced thread has executed a program, and has so become
	// the first thread of process pid.
	Executed(pid, formerID int) Fate
	// AskedToLetGo is told, on a goroutine of its own, of a thread whose process was
	// sent SIGURG with kill(2). That is how a debugger outside the sandbox gets in.
	AskedToLetGo(id int)
}

// A Fate is what becomes of a traced process that has executed a program.
type Fate int

// The fates.
const (
	Release Fate = iota
	Keep
	Kill
)

// A Tracer traces threads from the one thread that calls [Tracer.Run], as the
// kernel requires. Its other methods may be called from any other thread.
type Tracer struct {
	sandbox atomic.Pointer[Sandbox]
	// onChild is nil unless the tracer also waits for the process's children.
	onChild func(pid int, status unix.WaitStatus)

	requests chan func()
	// waiter is the tracing thread's id while it is in wait4, and else zero.
	waiter  atomic.Int32
	closing bool
	ended   chan struct{}

	// mutex guards the map. Only the tracing thread changes it.
	mutex   sync.RWMutex
	tracees map[int]*tracee
	// cloning counts the helpers that are being made. Until it is zero, a thread
	// that we have not seen before may be one, and waits among the newcomers.
	cloning   int
	newcomers map[int]unix.WaitStatus
}

// New returns a tracer. With onChild it also reaps the process's own children, and
// reports when one stops or ends: a traced child's events cannot be told apart
// from its tracer's, so nobody else in the process may then wait for it.
func New(onChild func(pid int, status unix.WaitStatus)) *Tracer {
	return &Tracer{
		onChild: onChild, requests: make(chan func(), 64), ended: make(chan struct{}),
		tracees: map[int]*tracee{}, newcomers: map[int]unix.WaitStatus{},
	}
}

// Serve names the sandbox, before any thread is traced.
func (t *Tracer) Serve(sandbox Sandbox) { t.sandbox.Store(&sandbox) }

// Run traces until [Tracer.Close], or with onChild until no child is left. The
// calling goroutine must be locked to its thread, and whatever is still traced
// when that thread ends is killed.
func (t *Tracer) Run() error {
	defer close(t.ended)
	if err := sigaction.AcceptInterrupts(); err != nil {
		return err
	}
	options := unix.WALL | unix.WNOTHREAD
	if t.onChild != nil {
		options = unix.WALL | unix.WUNTRACED
	}
	self := int32(unix.Gettid())
	for !t.closing {
		var status unix.WaitStatus
		t.waiter.Store(self)
		if len(t.requests) > 0 {
			t.waiter.Store(0)
			(<-t.requests)()
			continue
		}
		id, err := unix.Wait4(-1, &status, options, nil)
		t.waiter.Store(0)
		switch {
		case err == nil:
			t.handle(id, status)
		case errors.Is(err, unix.EINTR):
		case !errors.Is(err, unix.ECHILD):
			return fmt.Errorf("wait4: %w", err)
		case t.onChild != nil:
			return nil
		default:
			(<-t.requests)()
		}
	}
	return nil
}

// Close makes Run return.
func (t *Tracer) Close() { t.Do(func() { t.closing = true }) }

// Childless deals with every event that is waiting, and reports whether the process
// then has no child left. It must be called on the tracing thread.
func (t *Tracer) Childless() bool {
	for {
		var status unix.WaitStatus
		id, err := unix.Wait4(-1, &status, unix.WALL|unix.WUNTRACED|unix.WNOHANG, nil)
		if id <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
		t.handle(id, status)
	}
}

// Do runs work on the tracing thread, between two events, and waits for it. It
// reports false if Run has returned instead.
func (t *Tracer) Do(work func()) bool {
	done := make(chan struct{})
	select {
	case t.requests <- func() { work(); close(done) }:
	case <-t.ended:
		return false
	}
	// The signal is lost if it arrives just before wait4, so it is repeated.
	for {
		if waiter := t.waiter.Load(); waiter != 0 {
			_ = unix.Tgkill(os.Getpid(), int(waiter), sigaction.Interrupt) // the thread may have ended
		}
		select {
		case <-done:
			return true
		case <-t.ended:
			return false
		case <-time.After(time.Millisecond):
		}
	}
}

// try is Do for work that can fail.
func (t *Tracer) try(work func() error) error {
	var err error
	if !t.Do(func() { err = work() }) {
		return unix.ESRCH
	}
	return err
}

// find returns nil for a thread that we do not trace.
func (t *Tracer) find(id int) *tracee {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	return t.tracees[id]
}

// Threads lists those that are traced.
func (t *Tracer) Threads() []int {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	return slices.Collect(maps.Keys(t.tracees))
}

func (t *Tracer) add(id int) *tracee {
	thread := &tracee{tracer: t, id: id, gone: make(chan struct{})}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.tracees[id] = thread
	return thread
}

func (t *Tracer) forget(id int) {
	t.mutex.Lock()
	thread := t.tracees[id]
	delete(t.tracees, id)
	t.mutex.Unlock()
	if thread != nil {
		close(thread.gone)
		thread.endInjection(0, unix.ESRCH)
	}
}
