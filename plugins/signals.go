package plugins

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func signalName(s syscall.Signal) string {
	return cmp.Or(unix.SignalName(s), fmt.Sprintf("SIG%d", int(s)))
}

// A signalCounter counts the deny signals that reach a worker.
type signalCounter struct {
	// reported is the signal that a result names when none has arrived.
	reported syscall.Signal
	arrivals chan os.Signal
	counts   map[syscall.Signal]uint32
}

// countSignals catches SIGUSR1 and the deny signals, but for those whose
// purpose is to end a process.
func countSignals(deny []syscall.Signal) (*signalCounter, error) {
	fatal := []syscall.Signal{unix.SIGABRT, unix.SIGSYS}
	var caught []os.Signal
	for _, s := range deny {
		switch s {
		case unix.SIGKILL, unix.SIGSTOP:
		case unix.SIGABRT, unix.SIGSYS, unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP:
			fatal = append(fatal, s)
		default:
			caught = append(caught, s)
		}
	}
	if !slices.Contains(deny, unix.SIGUSR1) {
		caught = append(caught, unix.SIGUSR1)
	}
	c := &signalCounter{
		reported: caught[0].(syscall.Signal),
		arrivals: make(chan os.Signal, 256),
		counts:   map[syscall.Signal]uint32{},
	}
	signal.Notify(c.arrivals, caught...)
	for _, s := range fatal {
		if err := restoreDefaultAction(s); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// during counts the signals that arrive during attempt.
func (c *signalCounter) during(attempt func()) *runnerv1.DenySignal {
	c.collect()
	attempt()
	arrived := c.collect()
	named := c.reported
	if len(arrived) > 0 {
		named = arrived[0]
	}
	count := &runnerv1.DenySignal{Signal: signalName(named), CountBefore: c.counts[named], CountAfter: c.counts[named]}
	for _, s := range arrived {
		if s == named {
			count.CountBefore--
		}
	}
	return count
}

// collect counts and returns the signals whose handler has run. Go's handler only queues a
// signal, so collect calls signal.Stop, which waits until that queue has been delivered.
func (c *signalCounter) collect() (arrived []syscall.Signal) {
	flush := make(chan os.Signal, 1)
	signal.Notify(flush, c.reported)
	signal.Stop(flush)
	for len(c.arrivals) > 0 {
		s := (<-c.arrivals).(syscall.Signal)
		c.counts[s]++
		arrived = append(arrived, s)
	}
	return arrived
}
