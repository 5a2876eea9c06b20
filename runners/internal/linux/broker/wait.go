//go:build linux

package broker

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// A wait is something that a broker thread does for a caller, and that may block for ever,
// such as opening a FIFO. Meanwhile no signal but a fatal one wakes the caller, so we look for them.
type wait struct {
	*call
	worker *thread
	notice uint64
	// ended is closed when the work has returned.
	ended chan struct{}

	mutex sync.Mutex
	// cause is the error for the caller, once the work is to be interrupted.
	cause unix.Errno
}

// wait is act for such work.
func (c *call) wait(work func() error) error {
	c.mayBeInterrupted = true
	return c.actOn(func(t *thread) error {
		w := &wait{call: c, worker: t, notice: c.notice.ID, ended: make(chan struct{})}
		tid := c.tid
		timer := time.AfterFunc(time.Millisecond, func() { w.watch(tid) })
		c.waits.put(t.id, w)
		err := work()
		c.waits.take(t.id)
		timer.Stop()

		w.mutex.Lock()
		defer w.mutex.Unlock()
		close(w.ended)
		if errors.Is(err, unix.EINTR) && w.cause != 0 {
			return w.cause
		}
		return err
	})
}

// watch checks on the caller from time to time, and at once when its process ends.
func (w *wait) watch(tid int) {
	status, _ := procfs.ReadStatus(tid)
	pidfd, err := unix.PidfdOpen(int(status.Number("Tgid", 10)), 0)
	if err == nil {
		defer unix.Close(pidfd)
	}
	for w.check() {
		pause := 2 * patience
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, int(pause.Milliseconds())); ready > 0 && w.check() {
			time.Sleep(time.Millisecond)
		}
	}
}

// check interrupts the work if the caller needs that, and reports whether it still goes on.
func (w *wait) check() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	select {
	case <-w.ended:
		return false
	default:
	}
	w.cover()
	for _, h := range w.helpers {
		h.closeCopies()
	}
	if w.cause == 0 {
		w.cause = w.whyStopWaiting(w.tid, w.notice)
	}
	if w.cause != 0 {
		w.worker.interrupt()
	}
	return true
}

// endAbandonedWaits comes before opening a FIFO. If we still had its other end open for a
// process that has been killed, the caller's data would go to nobody.
func (b *Broker) endAbandonedWaits() {
	for _, w := range b.waits.all() {
		for tries := 0; tries < 100 && !b.listener.Waiting(w.notice) && w.check(); tries++ {
			time.Sleep(100 * time.Microsecond)
		}
	}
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
