// Package pool runs specimens, on runners that it launches when they are first
// needed and keeps for the next specimen.
//
// It knows a runner only by what the runner says of itself.
package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/headstart"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/controller/internal/testing/remote"
	"github.com/sandwitness/sandwitness/controller/internal/testing/workdir"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Pool holds the runners of one job, and replaces one that has failed. It runs one
// specimen at a time. The zero value is ready, and must be closed.
type Pool struct {
	local launch.Runners
	host  remote.Host
}

// Close ends the pool's runners.
func (p *Pool) Close() {
	p.local.Close()
	p.host.Close()
}

// A runner is ready for a run, on this machine or on another.
type runner interface {
	Identify() launch.Identity
	Provenance() *evidence.Provenance
	Site(workDir string) (workdir.Site, error)
	Execute(ctx context.Context, request *runnerv1.RunRequest, add func(*runnerv1.RunResponse) error, warn func(string)) error
}

// formatOf is the format that a specimen's runner must read. One runner serves all the actors, and refuses a format that it lacks.
func formatOf(specimen *specimens.Specimen) string {
	for _, policy := range specimen.Policies() {
		if policy.GetFormat() != format.None {
			return policy.GetFormat()
		}
	}
	return format.None
}

// choose returns the runner that the options or the specimen name, or else the
// one that reads the policy's format.
func (p *Pool) choose(ctx context.Context, specimen *specimens.Specimen, options Options) (chosen runner, err error) {
	// A runner that was started early and not chosen still has its socket, which no specimen may reach.
	defer headstart.Discard()
	need := launch.Need{
		Format: formatOf(specimen), Asked: specimen.Runner,
		Runner: options.Runner, RunnerMode: options.RunnerMode, Predict: options.Predict,
		OS: specimen.OS, Entitlements: specimen.Entitlements,
	}
	if need.Format == format.None {
		need.Format = format.SBPL // the runner only starts the launcher, so the usual one will do
	}
	local := remote.IsLocal(options.Host)
	switch {
	case options.Reattach != "" && !local:
		err = errors.New("--reattach works only on this machine, not with --host")
	case options.Reattach != "":
		chosen, err = p.local.Reattach(ctx, options.Reattach)
	case local:
		chosen, err = p.local.Choose(ctx, need)
	default:
		chosen, err = p.host.Choose(ctx, options.Host, options.RemoteBinary, remote.Order{Need: need, WorkDir: options.WorkDir})
	}
	if err != nil {
		return nil, err
	}
	who := chosen.Identify()
	if formats := who.Self.GetFormats(); !slices.Contains(formats, need.Format) && formatOf(specimen) != format.None {
		return nil, envelope.BadRequest.Errorf("runner %q does not read policies of format %q\nhint: it reads: %s",
			who.Name, need.Format, cmp.Or(strings.Join(formats, ", "), "none on this machine"))
	}
	return chosen, checkEntitled(specimen, chosen)
}
