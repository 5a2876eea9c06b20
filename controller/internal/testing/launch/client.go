package launch

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// WarningKey is the gRPC trailer in which a run on another machine returns a warning.
const WarningKey = "sandwitness-warning-bin"

// A Client speaks the runner protocol to a process: a runner, or the ssh that leads to one.
type Client struct {
	Process *Process
	Service runnerv1.RunnerServiceClient
	conn    *grpc.ClientConn
}

// windowBytes is how much a runner may send before we have read it.
const windowBytes = 4 << 20

// DialOptions are those of every connection to a runner.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithIdleTimeout(0),
		// With windows of a fixed size, gRPC does not answer events with pings to measure the link.
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithDefaultCallOptions(
			grpc.MaxCallRecvMsgSize(runnerv1.MaxMessageBytes),
			grpc.MaxCallSendMsgSize(runnerv1.MaxMessageBytes),
		),
	}
}

// Connect gives the client its connection, which it will close.
func (c *Client) Connect(conn *grpc.ClientConn) {
	c.conn, c.Service = conn, runnerv1.NewRunnerServiceClient(conn)
}

// Close ends the process and the connection. It may be called again.
func (c *Client) Close() {
	c.Process.Stop()
	if c.conn != nil {
		c.conn.Close()
	}
}

// Stream sends a request and feeds the events of its run to add. An error calls the
// runner who. After one the client is closed, as the runner may be hung or confused.
func (c *Client) Stream(ctx context.Context, who string, request *runnerv1.RunRequest, add func(*runnerv1.RunResponse) error, warn func(string)) error {
	if err := c.stream(ctx, request, add, warn); err != nil {
		c.Close()
		return Failure(ctx, "%s %w%s", who, err, c.Process.HowItEnded())
	}
	return nil
}

// Failure blames a runner, unless it failed because ctx had ended.
func Failure(ctx context.Context, format string, args ...any) error {
	if ctx.Err() != nil {
		return envelope.Stopped(ctx)
	}
	return envelope.RunnerFailed.Errorf(format, args...)
}

// resultGrace lets the results of finished steps arrive after a run is cut short.
const resultGrace = 250 * time.Millisecond

// stream returns an error that completes a sentence about the runner.
func (c *Client) stream(ctx context.Context, request *runnerv1.RunRequest, add func(*runnerv1.RunResponse) error, warn func(string)) error {
	// A deadline would travel to the runner, whose answer to it could overtake
	// our own timer and pass for a failure. So only cancellation is passed on.
	call, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(resultGrace, cancel) })()

	events, err := c.Service.Run(call, request)
	for err == nil {
		var event *runnerv1.RunResponse
		if event, err = events.Recv(); err != nil {
			for _, warning := range events.Trailer().Get(WarningKey) {
				warn(warning)
			}
			break
		}
		if violation := add(event); violation != nil {
			return errors.New("broke the protocol: " + violation.Error())
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return errors.New("failed during the run: " + status.Convert(err).Message())
}
