//go:build linux

package broker

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// A thread is one of the broker's. It has credentials of its own, so that it can take on a caller's.
type thread struct {
	pid, id int
	// assumed is nil while the thread has the broker's own credentials.
	assumed *credentials
	// pidfd stands for the last caller, pidfdOf, unless that is zero.
	pidfd, pidfdOf int
	buffer         [unix.PathMax]byte
}

// newThread prepares the calling thread, which must never be used for anything else.
func newThread(b *Broker) (*thread, error) {
	// A signal in the middle of injecting a descriptor would end the caller's
	// open with the result 0, so only those that we send, or cause, get through.
	mask := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}
	for _, signal := range sigaction.Faults {
		mask.Val[0] &^= 1 << (signal - 1)
	}
	err := errors.Join(unix.PthreadSigmask(unix.SIG_SETMASK, &mask, nil), sigaction.AcceptInterrupts())
	return &thread{pid: b.pid, id: unix.Gettid()}, err
}

func (t *thread) interrupt() {
	_ = unix.Tgkill(t.pid, t.id, sigaction.Interrupt) // it may have ended already
}

func (t *thread) forgetProcess() {
	if t.pidfdOf != 0 {
		unix.Close(t.pidfd)
		t.pidfdOf = 0
	}
}

// wait is act for something that may block for ever, such as opening a FIFO.
// While we work no signal but a fatal one wakes the caller, so we look for them.
func (c *call) wait(work func() error) error {
	c.mayBeInterrupted = true
	return c.actOn(func(t *thread) error {
		var mutex sync.Mutex
		var timer *time.Timer
		var done bool
		var cause unix.Errno
		id, caller := c.notice.ID, c.tid
		mutex.Lock()
		timer = time.AfterFunc(time.Millisecond, func() {
			mutex.Lock()
			defer mutex.Unlock()
			if done {
				return
			}
			c.cover()
			for _, h := range c.helpers {
				h.closeCopies()
			}
			if cause == 0 {
				cause = c.whyStopWaiting(caller, id)
			}
			if cause != 0 {
				t.interrupt()
			}
			timer.Reset(2 * patience)
		})
		mutex.Unlock()

		err := work()
		mutex.Lock()
		defer mutex.Unlock()
		done = true
		timer.Stop()
		if errors.Is(err, unix.EINTR) && cause != 0 {
			return cause
		}
		return err
	})
}

// whyStopWaiting returns the error with which a blocked call should end now, or zero.
//
// The kernel turns ERESTARTSYS into a restart or EINTR only if the thread still has
// something pending when it wakes. Another thread could take a signal that is for the
// whole process, so the tracer gives it something that none can.
func (b *Broker) whyStopWaiting(tid int, notice uint64) unix.Errno {
	status, err := procfs.ReadStatus(tid)
	if err != nil || !b.listener.Waiting(notice) {
		return unix.EINTR
	}
	blocked, alone := status.Number("SigBlk", 16), status.Number("Threads", 10) == 1
	own, shared := status.Number("SigPnd", 16)&^blocked != 0, status.Number("ShdPnd", 16)&^blocked != 0
	if own || shared && alone {
		return tracer.RestartIfAsked
	}
	pid := int(status.Number("Tgid", 10))
	first, _ := procfs.ReadStat(pid)
	// A process that is being stopped waits for all of its threads, and a debugger for this one.
	stopping := first.State == 'T' || b.tracer.InGroupStop(pid)
	if !shared && !stopping && !b.tracer.IsLeaving(tid) {
		return 0
	}
	if b.isTraceable(pid) && b.tracer.Interrupt(tid) == nil {
		return tracer.RestartIfAsked
	}
	if shared {
		return unix.EINTR
	}
	return 0
}
