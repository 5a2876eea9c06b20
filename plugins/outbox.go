package plugins

import (
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// An outbox holds an event for no longer than holdTime, and holds no more than maxHeld.
const (
	holdTime = 10 * time.Millisecond
	maxHeld  = 64
)

// An outbox sends a run's events in batches. To wake the controller for each
// would cost more than most steps do.
type outbox struct {
	stream grpc.ServerStreamingServer[runnerv1.RunResponse]
	// failed is called with the first error. Later events are dropped.
	failed func(error)

	mu    sync.Mutex
	held  []*runnerv1.RunResponse
	timer *time.Timer
	err   error
}

// add encodes the event at once, so the caller may go on to change it.
func (o *outbox) add(event *runnerv1.RunResponse) {
	o.mu.Lock()
	defer o.mu.Unlock()
	encoded, err := encode(event)
	if err != nil {
		o.sendHeld()
		o.fail(err)
		return
	}
	o.held = append(o.held, encoded)
	if len(o.held) >= maxHeld {
		o.sendHeld()
	} else if o.timer == nil {
		o.timer = time.AfterFunc(holdTime, o.flush)
	}
}

// encode returns a message that is sent as the event would be. It holds the event's bytes
// as unknown fields, which protobuf writes out as they are.
func encode(event *runnerv1.RunResponse) (*runnerv1.RunResponse, error) {
	bytes, err := proto.Marshal(event)
	if err != nil {
		repairText(event.ProtoReflect())
		bytes, err = proto.Marshal(event)
	}
	encoded := &runnerv1.RunResponse{}
	encoded.ProtoReflect().SetUnknown(bytes)
	return encoded, err
}

func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sendHeld()
}

// close sends the rest, and returns the first error.
func (o *outbox) close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sendHeld()
	return o.err
}

func (o *outbox) sendHeld() {
	if o.timer != nil {
		o.timer.Stop()
	}
	for _, event := range o.held {
		if o.err == nil {
			o.fail(o.stream.Send(event))
		}
	}
	o.held, o.timer = nil, nil
}

func (o *outbox) fail(err error) {
	if err != nil && o.err == nil {
		o.err = err
		o.failed(err)
	}
}
