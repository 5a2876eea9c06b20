// Package remote uses the runners of another machine, over ssh. [Host] is the near
// end, and [Serve] is what ssh runs at the far end.
package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/controller/internal/testing/workdir"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// What two controllers tell each other beyond the runner protocol is gRPC metadata:
// Describe takes an order and returns a placement.
const (
	orderKey     = "sandwitness-order-bin"
	placementKey = "sandwitness-placement-bin"
)

// An Order is what a host needs to choose a specimen's runner and its scratch directory.
type Order struct {
	launch.Need
	WorkDir string
}

// A placement is the runner that a host has made ready, or why it has none.
type placement struct {
	Outcome envelope.Outcome
	Error   string

	launch.Identity
	Provenance evidence.Provenance
	Site       workdir.Site
}

// A Host is a connection to one machine, made when it is first needed and again after
// a failure. The zero value is ready, and must be closed.
type Host struct {
	client *launch.Client
	// loginErr is the last failure to log in. It is the answer until retryAt.
	loginErr error
	retryAt  time.Time
}

// retryFactor is how many times longer we wait to log in again than the failure took,
// so that a silent host does not cost each of its specimens a timeout.
const retryFactor = 10

// Close ends the connection, and so the host's runners.
func (h *Host) Close() {
	if h.client != nil {
		h.client.Close()
		h.client = nil
	}
}

func (h *Host) connect(ctx context.Context, address, binary string) error {
	if h.client != nil && !h.client.Process.HasExited() {
		return nil
	}
	h.Close()
	if time.Now().Before(h.retryAt) {
		return h.loginErr
	}
	arguments, err := sshArguments(address, binary)
	if err != nil {
		return err
	}
	began := time.Now()
	h.client, err = tunnel(ctx, address, arguments)
	if err != nil && ctx.Err() == nil {
		h.loginErr, h.retryAt = err, time.Now().Add(retryFactor*time.Since(began))
	}
	return err
}

// Choose has the host at address select, verify and launch a runner for one run.
// binary is sandwitness there, if the address has no path.
func (h *Host) Choose(ctx context.Context, address, binary string, order Order) (*Runner, error) {
	if err := h.connect(ctx, address, binary); err != nil {
		return nil, err
	}
	wanted, err := json.Marshal(order)
	if err != nil {
		return nil, err
	}
	var trailer metadata.MD
	var placed placement
	call := metadata.AppendToOutgoingContext(ctx, orderKey, string(wanted))
	if placed.Self, err = h.client.Service.Describe(call, &runnerv1.DescribeRequest{}, grpc.Trailer(&trailer)); err == nil {
		err = json.Unmarshal([]byte(strings.Join(trailer.Get(placementKey), "")), &placed)
	}
	if err != nil {
		h.client.Close()
		return nil, launch.Failure(ctx, "lost %s: %s%s", address, status.Convert(err).Message(), h.client.Process.HowItEnded())
	}
	if placed.Outcome != envelope.OK {
		return nil, placed.Outcome.Errorf("on %s: %s", address, placed.Error)
	}
	placed.Provenance.Host = envelope.Text(address)
	return &Runner{placed.Identity, placed, h.client}, nil
}

// A Runner is one that a host has made ready for one run.
type Runner struct {
	launch.Identity
	placed placement
	client *launch.Client
}

// Provenance identifies the runner and its host.
func (r *Runner) Provenance() *evidence.Provenance { return &r.placed.Provenance }

// Site is what the host chose, from the order's WorkDir.
func (r *Runner) Site(string) (workdir.Site, error) { return r.placed.Site, nil }

// Execute sends a complete request and feeds the events to add. The host removes the scratch directory.
func (r *Runner) Execute(ctx context.Context, request *runnerv1.RunRequest, add func(*runnerv1.RunResponse) error, warn func(string)) error {
	return r.client.Stream(ctx, fmt.Sprintf("runner %q on %s", r.Name, r.placed.Provenance.Host), request, add, warn)
}
