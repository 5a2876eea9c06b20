package remote

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Serve lends this machine's runners to the controller at the other end of two
// streams. It returns, with nothing left behind, when in or ctx ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if _, err := io.WriteString(out, greeting); err != nil {
		return err
	}
	var service relay
	defer service.runners.Close()
	server := grpc.NewServer(
		grpc.WaitForHandlers(true),
		grpc.MaxRecvMsgSize(runnerv1.MaxMessageBytes),
		// sshd may never notice that the network has gone, and a hung run must not stay.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 30 * time.Second}),
	)
	defer server.Stop()
	runnerv1.RegisterRunnerServiceServer(server, &service)

	conn, ended := splice(in, out)
	listener := &soleListener{Conn: conn, closed: make(chan struct{})}
	go func() { _ = server.Serve(listener) }() // It fails once the connection is closed.
	select {
	case <-ended:
	case <-listener.closed:
	case <-ctx.Done():
	}
	return nil
}

// A soleListener is a connection, and the listener that yields only it.
type soleListener struct {
	net.Conn
	accepted bool
	closing  sync.Once
	closed   chan struct{}
}

func (l *soleListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *soleListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return l.Conn.Close()
}

func (l *soleListener) Addr() net.Addr { return l.LocalAddr() }

// A relay passes each Run to the runner that the Describe before it chose.
type relay struct {
	runnerv1.UnimplementedRunnerServiceServer

	mu      sync.Mutex
	runners launch.Runners
	runner  *launch.Runner
	scratch string
}

func (s *relay) Describe(ctx context.Context, _ *runnerv1.DescribeRequest) (*runnerv1.DescribeResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runner = nil
	var wanted Order
	if err := json.Unmarshal([]byte(strings.Join(metadata.ValueFromIncomingContext(ctx, orderKey), "")), &wanted); err != nil {
		return nil, err
	}
	self := &runnerv1.DescribeResponse{}
	placed, err := s.place(ctx, wanted)
	if placed.Outcome = envelope.OutcomeOf(err); err != nil {
		placed.Error = err.Error()
	} else {
		self = s.runner.Self
	}
	answer, err := json.Marshal(placed)
	if err != nil {
		return nil, err
	}
	return self, grpc.SetTrailer(ctx, metadata.Pairs(placementKey, string(answer)))
}

func (s *relay) place(ctx context.Context, wanted Order) (placement, error) {
	runner, err := s.runners.Choose(ctx, wanted.Need)
	if err != nil {
		return placement{}, err
	}
	where, err := runner.Site(wanted.WorkDir)
	if err != nil {
		return placement{}, err
	}
	s.runner, s.scratch = runner, where.Scratch
	return placement{Identity: runner.Identity, Provenance: *runner.Provenance(), Site: where}, nil
}

func (s *relay) Run(request *runnerv1.RunRequest, events grpc.ServerStreamingServer[runnerv1.RunResponse]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	runner := s.runner
	s.runner = nil
	if runner == nil || request.GetOptions().GetScratchDir() != s.scratch {
		return status.Error(codes.FailedPrecondition, "no runner was chosen for this run")
	}
	// The caller's would name files of another machine.
	request.Options.LoaderEnvironment = launch.LoaderEnvironment()
	warn := func(warning string) { events.SetTrailer(metadata.Pairs(launch.WarningKey, warning)) }
	if err := runner.Execute(events.Context(), request, events.Send, warn); err != nil {
		return status.Error(codes.Aborted, err.Error())
	}
	return nil
}
