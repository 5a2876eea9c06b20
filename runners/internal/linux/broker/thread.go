//go:build linux

package broker

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

// A thread is one of the broker's. It has credentials of its own, so that it can take on a caller's.
type thread struct {
	pid, id int
	// assumed is nil while the thread has the broker's own credentials.
	assumed *credentials
	// pidfds and procDirs stand for recent callers, and pinLinks name our own descriptors.
	pidfds, procDirs, pinLinks handles
	buffer                     [unix.PathMax]byte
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

func (t *thread) closeHandles() {
	t.pidfds.close()
	t.procDirs.close()
	t.pinLinks.close()
}
