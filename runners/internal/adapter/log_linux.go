package adapter

import (
	"fmt"
	"strings"
	"sync"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// maxEventsPerStep bounds what a spawned program can make the runner remember.
const maxEventsPerStep = 10_000

// An eventLog keeps the broker's events until their step is over.
type eventLog struct {
	mutex   sync.Mutex
	events  []*runnerv1.LogEvent
	dropped int
}

func (l *eventLog) record(event broker.Event) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.events) == maxEventsPerStep {
		l.dropped++
		return
	}
	_, target := event.Subject.DescribeForLog()
	verdict := "deny(1)"
	if event.Allowed {
		verdict = "allow"
	}
	wire := &runnerv1.LogEvent{
		Pid: int32(event.PID), Process: event.Program, Operation: string(event.Operation), Target: target, Host: event.Subject.HostName(),
		Allowed: event.Allowed, Stricter: event.Stricter, Message: event.Message, Silenced: event.Quiet,
	}
	wire.RawLine = strings.TrimSpace(fmt.Sprintf("Sandbox: %s(%d) %s %s %s", wire.Process, wire.Pid, verdict, wire.Operation, wire.Target))
	if event.Rule != nil {
		wire.Rule = wireRule(event.Rule)
	}
	l.events = append(l.events, wire)
}

func (l *eventLog) drain() []*runnerv1.LogEvent {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	events := l.events
	if l.dropped > 0 {
		last := events[len(events)-1]
		last.LostAfter = uint32(l.dropped)
		last.Message = strings.TrimSpace(fmt.Sprintf("%s (%d later events of this step were not kept)", last.Message, l.dropped))
	}
	l.events, l.dropped = nil, 0
	return events
}
