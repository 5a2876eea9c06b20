//go:build linux

// Package broker answers the system calls that a sandbox's filter traps. It asks
// the policy, logs what is refused, and performs what is allowed.
//
// Checking a path and then letting the call continue would be a race, as another
// thread can rewrite the path or swap a link. So the broker copies the arguments
// once, pins the object with O_PATH, judges the name that the kernel gives the
// pin, and acts through the pin. A call continues only if all that was judged is
// in registers, if its outcome is checked afterwards (execve), or if it cannot be
// done for another process (chdir, O_PATH, a device's ioctl).
//
// The broker must run in a subreaper whose descendants are the sandbox.
package broker

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// Config is what a broker is started with.
type Config struct {
	// Listener is the filter's, and the broker closes it. First is the process that
	// installed the filter, and Layer its policy.
	Listener, First int
	Layer           *Layer
	// Tracer is one that the caller runs, for a process that has to reap its children
	// too. If it is nil the broker runs its own, which leaves First alone.
	Tracer *tracer.Tracer
	// Nested compiles the policy that a nested sandbox has sent, which is untrusted.
	// The layer's events are for the connection, which ends with the sandbox.
	Nested func(request []byte, connection *os.File) (layer *Layer, serve func(), err error)
}

// A Broker serves one filter.
type Broker struct {
	config   Config
	listener seccomp.Listener
	tracer   *tracer.Tracer
	pid      int
	// descriptors is /proc/self/fd, through which a pin is named and reopened.
	descriptors int
	calls       map[uint32]*calls.Call

	pool    pool
	domains domains
	// restarts has the handlers that wait for a thread to make its call again.
	restarts byThread[restart]
	// waits has what each of our own threads is blocked in.
	waits byThread[*wait]
	// blocked has the call that each thread was last left to block in.
	blocked byThread[tracer.Syscall]
	// executions are the programs that traced threads have been allowed to execute, and
	// untracedExecutions those of other processes, by pid.
	executions, untracedExecutions byThread[execution]
	// lent has the threads that are left to a debugger.
	lent byThread[loan]

	// naming is held while a name is judged and then made, moved or removed, so
	// that the sandbox cannot change what the name means in between. Opens that
	// make a file share it.
	naming   sync.RWMutex
	deep     deepPaths
	ownFiles ownFiles

	ownSockets   ownSockets
	ownListeners ownListeners

	lookups  lookups
	relays   relays
	standIns standIns
	// traffic is the life of all lookups, and of relays until they are connected.
	traffic    context.Context //nolint:containedctx // They outlive the calls that start them.
	endTraffic context.CancelFunc

	// diverged is set once a caller's credentials may differ from ours.
	diverged atomic.Bool
	// sendersMatter is set once a socket has asked who sends it messages.
	sendersMatter atomic.Bool
}

// Start serves a listener.
func Start(config Config) (*Broker, error) {
	b := &Broker{config: config, listener: seccomp.Listener(config.Listener), tracer: config.Tracer, pid: os.Getpid()}
	b.traffic, b.endTraffic = context.WithCancel(context.Background())
	var err error
	if b.descriptors, err = unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		unix.Close(config.Listener)
		return nil, fmt.Errorf("the broker needs /proc (%w); mount it, or use --enforce kernel", err)
	}
	all := calls.All()
	b.calls = make(map[uint32]*calls.Call, len(all))
	for i := range all {
		b.calls[all[i].Number] = &all[i]
	}
	if b.tracer == nil {
		b.tracer = tracer.New(nil)
		go onOwnThread(func() { _ = b.tracer.Run() }) // without it, what needs tracing is refused
	}
	b.tracer.Serve(tracing{b})
	// Only root keeps its capabilities through execve.
	b.diverged.Store(Privileged() && (os.Getuid() != 0 || os.Geteuid() != 0))
	b.listener.KeepOnOneCore()
	if err := config.Layer.begin(b.pid, config.First); err != nil {
		b.release()
		return nil, err
	}
	b.domains.root = new(domain).withLayer(config.Layer)
	b.pool.alarm, b.pool.threads = make(chan struct{}, 1), map[*thread]bool{}
	b.pool.affordable = affordableThreads()
	if err := b.addThread(); err != nil {
		b.release()
		return nil, fmt.Errorf("the broker cannot start a thread (%w); use --enforce kernel", err)
	}
	go b.watch()
	return b, nil
}

// Stop ends the broker, without waiting for it. Trapped calls then fail.
func (b *Broker) Stop() { b.pool.stop() }

func (b *Broker) release() {
	unix.Close(int(b.listener))
	unix.Close(b.descriptors)
	b.lookups.close()
	b.ownSockets.close()
	b.ownFiles.close()
	go b.Drain()
	if b.config.Tracer == nil {
		b.tracer.Close()
	}
}
