//go:build linux

package broker

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

// A thread is one of the broker's. It has a working directory, a umask and
// credentials of its own, so that it can take on a caller's.
type thread struct {
	pid, id int
	// assumed is nil while the thread has the broker's own credentials.
	assumed *credentials
	// pidfd stands for the last caller, pidfdOf, unless that is zero.
	pidfd, pidfdOf int
	buffer         [unix.PathMax]byte
}

// interruptSignal ends a broker thread's blocked call. Go ignores it.
const interruptSignal = unix.Signal(61)

var allowInterrupts = sync.OnceValue(func() error { return sigaction.Interrupting(interruptSignal) })

// newThread prepares the calling thread, which must never be used for anything else.
func newThread(b *Broker) (*thread, error) {
	// A signal in the middle of injecting a descriptor would end the caller's
	// open with the result 0, so only those that we send, or cause, get through.
	mask := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}
	for _, signal := range [...]unix.Signal{interruptSignal, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP} {
		mask.Val[0] &^= 1 << (signal - 1)
	}
	err := errors.Join(allowInterrupts(), unix.PthreadSigmask(unix.SIG_SETMASK, &mask, nil), unix.Unshare(unix.CLONE_FS))
	return &thread{pid: b.pid, id: unix.Gettid()}, err
}

func (t *thread) interrupt() {
	_ = unix.Tgkill(t.pid, t.id, interruptSignal) // it may have ended already
}

func (t *thread) forgetProcess() {
	if t.pidfdOf != 0 {
		unix.Close(t.pidfd)
		t.pidfdOf = 0
	}
}

// restart is the kernel's ERESTARTSYS: after the signal that is pending, the
// call is made again or fails with EINTR, as its handler asks.
const restart = unix.Errno(512)

// wait is act for something that may block for ever, such as opening a FIFO.
// While we work no signal but a fatal one wakes the caller, so we look for them.
func (c *call) wait(work func() error) error {
	c.mayBeInterrupted = true
	return c.actOn(func(t *thread) error {
		var mutex sync.Mutex
		var timer *time.Timer
		var done bool
		cause := unix.EINTR
		id, caller := c.notice.ID, c.tid
		mutex.Lock()
		timer = time.AfterFunc(time.Millisecond, func() {
			mutex.Lock()
			defer mutex.Unlock()
			if done {
				return
			}
			c.cover()
			if errno, pending := pendingSignal(caller); pending || !c.listener.Waiting(id) {
				cause = errno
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
		if errors.Is(err, unix.EINTR) {
			return cause
		}
		return err
	})
}

// pendingSignal reports whether a thread has a signal to take, and how its call
// should end. A restart is safe only if no other thread can take it instead.
func pendingSignal(tid int) (unix.Errno, bool) {
	status, err := procfs.ReadStatus(tid)
	if err != nil {
		return unix.EINTR, false
	}
	blocked := status.Number("SigBlk", 16)
	own, shared := status.Number("SigPnd", 16)&^blocked, status.Number("ShdPnd", 16)&^blocked
	if own != 0 || shared != 0 && status.Number("Threads", 10) == 1 {
		return restart, true
	}
	return unix.EINTR, shared != 0
}
