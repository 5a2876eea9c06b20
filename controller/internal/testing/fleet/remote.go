package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// What two controllers tell each other beyond the runner protocol is gRPC metadata:
// Describe takes an order and returns a placement, and Run may return a warning.
const (
	orderKey     = "sandwitness-order-bin"
	placementKey = "sandwitness-placement-bin"
	warningKey   = "sandwitness-warning-bin"
)

// An order is what a host needs to choose a specimen's runner.
type order struct {
	Format             string
	Asked              specimens.Runner
	Runner, RunnerMode string
	WorkDir            string
	Predict            *Prediction
}

// A placement is the runner that a host has made ready, or why it has none.
type placement struct {
	Outcome envelope.Outcome
	Error   string

	Name, Path string
	PID        int
	Provenance evidence.Provenance
	Site       site
}

// An outage is a failure to log in, which stands until a given time.
type outage struct {
	err   error
	until time.Time
}

// outageFactor is how many times longer an outage stands than it took to find,
// so that a silent host does not cost each of its specimens a timeout.
const outageFactor = 10

func (c *Crew) reach(ctx context.Context, options Options) (*Runner, error) {
	if options.Reattach != "" {
		return nil, errors.New("--reattach works only on this machine, not with --host")
	}
	if time.Now().Before(c.outage.until) {
		return nil, c.outage.err
	}
	return c.keep(options.Host, func() (*Runner, error) {
		arguments, err := sshArguments(options.Host, options.RemoteBinary)
		if err != nil {
			return nil, err
		}
		began := time.Now()
		runner, err := tunnel(ctx, options.Host, arguments)
		if err != nil && ctx.Err() == nil {
			c.outage = outage{err, time.Now().Add(outageFactor * time.Since(began))}
		}
		return runner, err
	})
}

// obtainRemote has the host select, verify and launch the specimen's runner.
func (c *Crew) obtainRemote(ctx context.Context, specimen *specimens.Specimen, options Options) (*Runner, error) {
	r, err := c.reach(ctx, options)
	if err != nil {
		return nil, err
	}
	wanted, err := json.Marshal(order{
		Format: specimen.Policy.GetFormat(), Asked: specimen.Runner,
		Runner: options.Runner, RunnerMode: options.RunnerMode, WorkDir: options.WorkDir, Predict: options.Predict,
	})
	if err != nil {
		return nil, err
	}
	var trailer metadata.MD
	var placed placement
	call := metadata.AppendToOutgoingContext(ctx, orderKey, string(wanted))
	if r.Self, err = r.service.Describe(call, &runnerv1.DescribeRequest{}, grpc.Trailer(&trailer)); err == nil {
		err = json.Unmarshal([]byte(strings.Join(trailer.Get(placementKey), "")), &placed)
	}
	if err != nil {
		r.Close()
		if ctx.Err() != nil {
			return nil, Stopped(ctx)
		}
		return nil, envelope.RunnerFailed.Errorf("lost %s: %s%s", options.Host, status.Convert(err).Message(), r.process.epitaph())
	}
	if placed.Outcome != envelope.OK {
		return nil, placed.Outcome.Errorf("on %s: %s", options.Host, placed.Error)
	}
	placed.Provenance.Host = envelope.Text(options.Host)
	r.Name, r.Path, r.pid, r.remote = placed.Name, placed.Path, placed.PID, &placed
	return r, nil
}
