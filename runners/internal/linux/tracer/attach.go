//go:build linux

package tracer

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// A tracee is a thread that we trace. Its atomic fields are shared with the
// broker's threads, and the rest belong to the tracing thread.
type tracee struct {
	tracer *Tracer
	id     int
	// gone is closed when the thread has ended, or we have let go of it.
	gone chan struct{}
	// isHelper marks a thread that we made, and that must never run the program's code.
	isHelper bool
	// leaving is set when we are to let go at the thread's next stop.
	leaving atomic.Bool
	// atInterrupt, if set, takes over at the stop that PTRACE_INTERRUPT causes.
	atInterrupt func(groupStop bool) (handled bool)
	// injection is the call that the thread is making for us, if any.
	injection atomic.Pointer[injection]

	// held is set while a signal is being held back.
	held *heldSignal
	// inGroupStop is set while its process is stopped.
	inGroupStop atomic.Bool
	// carried is the call that was last carried to the listener, and passing one
	// that the broker has judged and wants the kernel to make.
	carried, passing atomic.Pointer[Syscall]
}

// EXITKILL: if the broker dies, a helper thread must not run on as the program's
// own, nor a new program run unchecked.
const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC |
	unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL

func ptrace(request, id int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(id), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func ptraceWith[T any](request, id int, address uintptr, data *T) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(id), address, uintptr(unsafe.Pointer(data)), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// attach traces a thread without disturbing it, until its next stop.
func (t *Tracer) attach(id int) (*tracee, error) {
	if thread := t.find(id); thread != nil {
		return thread, nil
	}
	if t.mayBeHelper(id) {
		return nil, unix.ESRCH
	}
	if errno := t.seize(id); errno != 0 {
		// A thread that a tracee has just made is ours before we hear of it.
		if !tracedByUs(id) {
			return nil, errno
		}
		return t.add(id), nil
	}
	thread := t.add(id)
	thread.leaving.Store(true)
	return thread, nil
}

// seize makes PTRACE_SEIZE. That waits while another thread of the process is in execve,
// which in turn waits until we have reaped the traced threads that it has killed. So if
// the call takes long, another thread of ours reaps them.
func (t *Tracer) seize(id int) unix.Errno {
	status, err := procfs.ReadStatus(id)
	if err != nil {
		return unix.ESRCH
	}
	seized, reaped := make(chan struct{}), make(chan []int, 1)
	const patience = 5 * time.Millisecond
	timer := time.AfterFunc(patience, func() {
		var dead []int
		for {
			dead = append(dead, reapThreads(int(status.Number("Tgid", 10)))...)
			select {
			case <-seized:
				reaped <- dead
				return
			case <-time.After(patience):
			}
		}
	})
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(id), 0, options, 0, 0)
	if close(seized); !timer.Stop() {
		for _, dead := range <-reaped {
			delete(t.newcomers, dead)
			t.forget(dead)
		}
	}
	return errno
}

// reapThreads waits for those of a process that have ended, but for the first.
func reapThreads(pid int) (reaped []int) {
	ids, _ := procfs.Numbered(procfs.Dir(pid) + "/task") // none if the process has gone
	for _, id := range ids {
		if stat, _ := procfs.ReadStat(id); id != pid && stat.State == 'Z' {
			if waited, _ := unix.Wait4(id, nil, unix.WALL|unix.WNOHANG, nil); waited == id {
				reaped = append(reaped, id)
			}
		}
	}
	return reaped
}

// Follows reports whether a thread is traced, and is to stay so.
func (t *Tracer) Follows(id int) bool {
	thread := t.find(id)
	return thread != nil && !thread.leaving.Load()
}

// IsLeaving reports whether we wait for a thread's next stop, to let go of it.
func (t *Tracer) IsLeaving(id int) bool {
	thread := t.find(id)
	return thread != nil && thread.leaving.Load()
}

// InGroupStop reports whether a traced thread is stopped with its process.
func (t *Tracer) InGroupStop(id int) bool {
	thread := t.find(id)
	return thread != nil && thread.inGroupStop.Load()
}

// Follow traces every thread of a process, and the threads and processes that they
// make, until each executes a program.
func (t *Tracer) Follow(pid int) error {
	return t.try(func() error {
		var refusal error
		// A thread that is not traced yet can make another, so look until none is new.
		for tried, more := map[int]bool{}, true; more; {
			ids, err := procfs.Numbered(procfs.Dir(pid) + "/task")
			if err != nil {
				return err
			}
			more = false
			for _, id := range ids {
				if tried[id] || t.Follows(id) {
					continue
				}
				tried[id], more = true, true
				if thread, err := t.attach(id); err == nil {
					thread.leaving.Store(false)
				} else if !errors.Is(err, unix.ESRCH) {
					refusal = err
				}
			}
		}
		return refusal
	})
}

// mayBeHelper reports whether a thread that is not among the tracees could be the
// helper that is being made.
func (t *Tracer) mayBeHelper(id int) bool { return t.cloning > 0 && tracedByUs(id) }

func tracedByUs(id int) bool {
	status, _ := procfs.ReadStatus(id)
	return int(status.Number("TracerPid", 10)) == unix.Gettid()
}

// WatchExec has [Sandbox.Executed] asked if a thread's execve succeeds.
func (t *Tracer) WatchExec(id int) error {
	return t.try(func() error {
		_, err := t.attach(id)
		return err
	})
}

// Interrupt has a thread go through the kernel's signal handling when its trapped
// call is answered. Only then may the answer be one of the kernel's ERESTART codes.
func (t *Tracer) Interrupt(id int) error {
	return t.try(func() error {
		if _, err := t.attach(id); err != nil {
			return err
		}
		return ptrace(unix.PTRACE_INTERRUPT, id, 0)
	})
}

// LetGo stops tracing a thread at its next stop, which it causes. The channel is
// closed once that is done. It is nil if the thread was not traced.
func (t *Tracer) LetGo(id int) (gone <-chan struct{}) {
	t.Do(func() {
		thread := t.find(id)
		if thread == nil && t.cloning == 0 && tracedByUs(id) {
			thread = t.add(id) // its first stop is still to come
		}
		if thread != nil && !thread.isHelper {
			thread.leaving.Store(true)
			gone = thread.gone
			_ = ptrace(unix.PTRACE_INTERRUPT, id, 0) // if it has died, we shall hear
		}
	})
	return gone
}
