//go:build linux

package tracer

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A Helper is a thread that we have added to a confined process. It runs none of
// the program's code, takes no signal, and makes only the calls that it is given.
// To the kernel those are the process's own: they carry its pid, and reach its
// memory and descriptors even if nothing outside may.
type Helper struct {
	*tracee
	// at points at the instruction with which the process made its trapped call.
	at registers
}

// Descriptors says which table of descriptors a helper uses.
type Descriptors uint64

const (
	// CopiedDescriptors is a copy of the caller's table. No other thread can change
	// what a number stands for in it, so a call on one can be judged.
	CopiedDescriptors Descriptors = 0
	// SharedDescriptors is the caller's own table.
	SharedDescriptors Descriptors = unix.CLONE_FILES
)

// ErrStopped means that the process was stopped before it could make a helper.
var ErrStopped = errors.New("the process has been stopped")

type outcome struct {
	value int
	err   error
}

// NewHelper has a thread that waits in a trapped call make a helper. It calls
// dismiss, which must answer that call with [RestartAlways]; the thread makes the
// helper, and then its call again. If dismiss was not called, the call still waits.
func (t *Tracer) NewHelper(id int, descriptors Descriptors, dismiss func()) (*Helper, error) {
	helper, made := &Helper{}, make(chan error, 2)
	var caller *tracee
	err := t.try(func() (err error) {
		if caller, err = t.attach(id); err != nil {
			return err
		}
		caller.atInterrupt = func(groupStop bool) bool {
			if groupStop {
				made <- ErrStopped
				return false
			}
			caller.clone(helper, descriptors, made)
			return true
		}
		return ptrace(unix.PTRACE_INTERRUPT, id, 0)
	})
	if err != nil {
		return nil, err
	}
	dismiss()
	select {
	case err = <-made:
	case <-caller.gone:
		t.Do(func() {}) // lets the event be dealt with to its end
		select {
		case err = <-made:
		default:
			err = unix.ESRCH
		}
	case <-t.ended:
		err = unix.ESRCH
	}
	if err != nil {
		return nil, err
	}
	return helper, nil
}

// clone has a thread that was interrupted in a trapped call make the helper.
func (t *tracee) clone(helper *Helper, descriptors Descriptors, made chan<- error) {
	var err error
	if helper.at, err = t.registers(); err != nil {
		made <- err
		return
	}
	helper.at.rewind()
	const thread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_SIGHAND | unix.CLONE_THREAD | unix.CLONE_SYSVSEM
	// The helper inherits the mask, and so never takes a signal.
	mask := t.mask()
	t.orKill(t.setMask(^uint64(0)))
	t.tracer.cloning++
	t.inject(helper.at, &injection{
		Syscall: Syscall{Number: unix.SYS_CLONE, Args: [6]uint64{thread | uint64(descriptors)}},
		cloned:  func(id int) { helper.tracee = t.tracer.addHelper(id) },
		done: func(_ int, err error) {
			if alive := t.tracer.find(t.id) == t; alive {
				t.orKill(errors.Join(t.setRegisters(&helper.at), t.setMask(mask)))
				t.resume(0)
			}
			t.tracer.admitNewcomers()
			if err == nil && helper.tracee == nil {
				err = unix.ESRCH
			}
			made <- err
		},
	})
}

// addHelper leaves a new thread in its first stop.
func (t *Tracer) addHelper(id int) *tracee {
	if _, stopped := t.newcomers[id]; stopped {
		delete(t.newcomers, id)
	} else if !awaitStop(id) {
		return nil
	}
	helper := t.add(id)
	helper.isHelper = true
	return helper
}

// awaitStop does not wait long: a new thread stops before its first instruction.
func awaitStop(id int) bool {
	for {
		var status unix.WaitStatus
		if _, err := unix.Wait4(id, &status, unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return err == nil && status.Stopped()
		}
	}
}

// admitNewcomers lets the program's own new threads run, once no helper is being made.
func (t *Tracer) admitNewcomers() {
	if t.cloning--; t.cloning > 0 {
		return
	}
	for id, status := range t.newcomers {
		delete(t.newcomers, id)
		t.add(id).stopped(status)
	}
}

// ID is the helper's thread id.
func (h *Helper) ID() int { return h.id }

// Call makes a system call, which must not block.
func (h *Helper) Call(number uint32, args ...uint64) (int, error) {
	result := make(chan outcome, 1)
	call := &injection{Syscall: Syscall{Number: number}, done: func(value int, err error) { result <- outcome{value, err} }}
	copy(call.Args[:], args)
	h.tracer.Do(func() {
		if h.tracer.find(h.id) == h.tracee {
			h.inject(h.at, call)
		} else {
			call.done(0, unix.ESRCH)
		}
	})
	select {
	case r := <-result:
		return r.value, r.err
	case <-h.tracer.ended:
		return 0, unix.ESRCH
	}
}

// End returns when the helper has ended, and so has closed its descriptors.
func (h *Helper) End() {
	if _, err := h.Call(unix.SYS_EXIT); !errors.Is(err, unix.ESRCH) {
		// A filter of the program's own has refused, and the thread cannot be let go.
		h.tracer.Do(h.kill)
	}
}
