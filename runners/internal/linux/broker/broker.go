//go:build linux

// Package broker answers the system calls that a sandbox's filter traps. It asks
// the policy, logs what is refused, and performs what is allowed.
//
// Checking a path and then letting the call continue would be a race, as another
// thread can rewrite the path or swap a link. So the broker copies the arguments
// once, pins the object with O_PATH, judges the name that the kernel gives the
// pin, and acts through the pin. A call continues only if all that was judged is
// in registers, if Landlock binds it anyway (execve), or if it cannot be done for
// another process (chdir, O_PATH, a device's ioctl).
//
// The broker must run in a subreaper whose descendants are the sandbox.
package broker

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// Config is what a broker enforces.
type Config struct {
	Policy *policy.Policy
	// Watched are the actions that the policy may refuse or report.
	Watched [policy.ActionCount]bool
	// MayExecute reports whether Landlock lets the file at a physical path run.
	MayExecute func(path string) bool
	// Inherited are the devices that were open before the policy was applied.
	Inherited []uint64
	// Promises is nil unless the policy is a pledge.
	Promises *Promises
	// Observer is nil unless a policy is being learned.
	Observer *Observer
	// Log is called, from any thread, before the call in question returns.
	Log func(Event)
}

// An Event is a refusal, or an access that a rule asks to have reported.
type Event struct {
	PID     int
	Program string
	Action  policy.Action
	Subject policy.Subject
	// Operation is the policy's word for the action.
	Operation policy.Operation
	// Rule is nil when the refusal is the broker's own.
	Rule    *policy.Rule
	Allowed bool
	// Stricter marks a refusal of something that the policy does not deny.
	Stricter bool
	// Quiet marks an event that only an observer is to hear of.
	Quiet bool
	// Fatal marks a broken promise, for which the process is killed.
	Fatal   bool
	Message string
}

// A Broker serves one filter.
type Broker struct {
	Config
	listener seccomp.Listener
	pid      int
	// descriptors is /proc/self/fd, through which a pin is named and reopened.
	descriptors int
	calls       [calls.Newest + 1]*calls.Call

	pool    pool
	domains domains
	first   pledged
	// naming is held while a name is judged and then made, moved or removed, so
	// that the sandbox cannot change what the name means in between.
	naming   sync.Mutex
	bindings []binding
	deep     deepPaths
	// diverged is set once a caller's credentials may differ from ours.
	diverged atomic.Bool
}

// Start serves the listener that process pid holds as descriptor fd.
func Start(pid, fd int, config Config) (*Broker, error) {
	listener, err := takeListener(pid, fd)
	if err != nil {
		return nil, fmt.Errorf("the broker cannot reach into the sandboxed process (%w); "+
			"allow pidfd_getfd and process_vm_readv here, or use --enforce kernel", err)
	}
	b := &Broker{Config: config, listener: seccomp.Listener(listener), pid: os.Getpid()}
	if b.descriptors, err = unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		unix.Close(listener)
		return nil, fmt.Errorf("the broker needs /proc (%w); mount it, or use --enforce kernel", err)
	}
	all := calls.All()
	for i := range all {
		b.calls[all[i].Number] = &all[i]
	}
	// Only root keeps its capabilities through execve.
	b.diverged.Store(Privileged() && (os.Getuid() != 0 || os.Geteuid() != 0))
	b.listener.KeepOnOneCore()
	if err := b.startPledged(); err != nil {
		b.release()
		return nil, err
	}
	if err := b.startPool(); err != nil {
		b.release()
		return nil, fmt.Errorf("the broker cannot start a thread (%w); use --enforce kernel", err)
	}
	return b, nil
}

func takeListener(pid, fd int) (int, error) {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// Stop ends the broker, without waiting for it. Trapped calls then fail.
func (b *Broker) Stop() { b.pool.stop() }

func (b *Broker) release() {
	unix.Close(int(b.listener))
	unix.Close(b.descriptors)
	b.domains.release()
}
