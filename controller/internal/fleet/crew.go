// Package fleet launches runners and runs specimens on them.
//
// It knows a runner only by what the runner says of itself.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Crew is the runners of one job. It launches each when a specimen first needs
// it, keeps it for the next, and replaces one that has failed. It runs one
// specimen at a time. The zero value is ready, and must be closed.
type Crew struct {
	binaries []Binary
	launched map[string]*Runner
}

// Close ends the crew's runners.
func (c *Crew) Close() {
	for _, runner := range c.launched {
		runner.Close()
	}
}

func (c *Crew) launch(ctx context.Context, binary Binary) (*Runner, error) {
	if runner := c.launched[binary.Path]; runner != nil {
		if !runner.process.hasExited() {
			return runner, nil
		}
		runner.Close()
	}
	runner, err := Launch(ctx, binary)
	if err != nil {
		return nil, err
	}
	if c.launched == nil {
		c.launched = map[string]*Runner{}
	}
	c.launched[binary.Path] = runner
	return runner, nil
}

// choose returns the runner that the options or the specimen name, or else the
// one that reads the policy's format.
func (c *Crew) choose(ctx context.Context, specimen *specimens.Specimen, options Options) (*Runner, error) {
	if c.binaries == nil {
		var err error
		if c.binaries, err = Builtins(); err != nil {
			return nil, err
		}
	}
	format, asked := specimen.Policy.GetFormat(), specimen.Runner
	name := cmp.Or(options.Runner, options.RunnerMode, asked.ID, asked.Service, asked.Mode)
	if name == "" {
		return c.chooseByFormat(ctx, format)
	}
	binary, err := find(c.binaries, name)
	if err != nil {
		return nil, err
	}
	runner, err := c.launch(ctx, binary)
	if err != nil {
		return nil, err
	}
	if formats := runner.Self.GetFormats(); !slices.Contains(formats, format) {
		return nil, envelope.BadRequest.Errorf("runner %q does not read policies of format %q\nhint: it reads: %s",
			name, format, cmp.Or(strings.Join(formats, ", "), "none on this machine"))
	}
	return runner, nil
}

func (c *Crew) chooseByFormat(ctx context.Context, format string) (*Runner, error) {
	var chosen *Runner
	for _, binary := range c.binaries {
		runner, err := c.launch(ctx, binary)
		switch {
		case err != nil:
			return nil, err
		case !slices.Contains(runner.Self.GetFormats(), format):
			continue
		case binary.Name == defaultRunner:
			return runner, nil
		case chosen != nil:
			return nil, envelope.BadRequest.Errorf("runners %q and %q both read format %q\nhint: choose one with --runner",
				chosen.Name, runner.Name, format)
		}
		chosen = runner
	}
	if chosen == nil {
		return nil, envelope.NotFound.Errorf("no runner here reads policies of format %q\nhint: \"sandwitness doctor\" lists the runners and their formats", format)
	}
	return chosen, nil
}

// entitle gives the request its entitlements, which must include the required ones.
func (r *Runner) entitle(request *runnerv1.RunRequest, required []string, predict *Prediction) error {
	holder := fmt.Sprintf("runner %q", r.Name)
	request.Entitlements = r.Self.GetEntitlements()
	if predict != nil && predict.Entitlements != nil {
		holder, request.Entitlements = "--entitlements", predict.Entitlements
	}
	missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool {
		return slices.ContainsFunc(request.Entitlements, func(held *runnerv1.Entitlement) bool {
			return held.GetName() == name && (held.GetFlag() || len(held.GetValues()) > 0)
		})
	})
	if len(missing) > 0 {
		return envelope.MissingEntitlements.Errorf("%s lacks entitlements that the specimen requires: %s", holder, strings.Join(missing, ", "))
	}
	return nil
}
