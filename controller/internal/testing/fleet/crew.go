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

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Crew is the runners of one job. It launches each when a specimen first needs
// it, keeps it for the next, and replaces one that has failed. It runs one
// specimen at a time. The zero value is ready, and must be closed.
type Crew struct {
	binaries []Binary
	launched map[string]*Runner
	outage   outage
	// attempting is set while the specimen in hand needs a worker.
	attempting bool
}

// Close ends the crew's runners.
func (c *Crew) Close() {
	for _, runner := range c.launched {
		runner.Close()
	}
}

func (c *Crew) launch(ctx context.Context, binary Binary) (*Runner, error) {
	binary.standby = c.attempting
	return c.keep(binary.Path, func() (*Runner, error) { return Launch(ctx, binary) })
}

// keep returns the live runner that has the key, or else starts one.
func (c *Crew) keep(key string, start func() (*Runner, error)) (*Runner, error) {
	if runner := c.launched[key]; runner != nil {
		if !runner.process.hasExited() {
			return runner, nil
		}
		runner.Close()
	}
	runner, err := start()
	if err != nil {
		return nil, err
	}
	if c.launched == nil {
		c.launched = map[string]*Runner{}
	}
	c.launched[key] = runner
	return runner, nil
}

// choose returns the runner that the options or the specimen name, or else the
// one that reads the policy's format.
func (c *Crew) choose(ctx context.Context, specimen *specimens.Specimen, options Options) (*Runner, error) {
	format := specimen.Policy.GetFormat()
	runner, err := c.obtain(ctx, specimen, options)
	if err != nil {
		return nil, err
	}
	if formats := runner.Self.GetFormats(); !slices.Contains(formats, format) {
		return nil, envelope.BadRequest.Errorf("runner %q does not read policies of format %q\nhint: it reads: %s",
			runner.Name, format, cmp.Or(strings.Join(formats, ", "), "none on this machine"))
	}
	return runner, nil
}

func (c *Crew) obtain(ctx context.Context, specimen *specimens.Specimen, options Options) (*Runner, error) {
	if !isLocal(options.Host) {
		return c.obtainRemote(ctx, specimen, options)
	}
	if options.Reattach != "" {
		return c.keep(options.Reattach, func() (*Runner, error) { return reattach(ctx, options.Reattach) })
	}
	if c.binaries == nil {
		var err error
		if c.binaries, err = Builtins(); err != nil {
			return nil, err
		}
	}
	c.attempting = options.Predict == nil
	selector := selection(specimen.Runner, options)
	if selector == (registry.Selector{}) {
		return c.chooseByFormat(ctx, specimen.Policy.GetFormat())
	}
	binary, err := resolve(c.binaries, selector)
	if err != nil {
		return nil, err
	}
	if binary.installed != nil {
		if _, err := entitlements(binary.Name, binary.signedEntitlements(), specimen.Runner.RequiredEntitlements, options.Predict); err != nil {
			return nil, err
		}
	}
	return c.launch(ctx, binary)
}

// chooseByFormat turns to the installed runners only if no built-in one will do.
func (c *Crew) chooseByFormat(ctx context.Context, format string) (*Runner, error) {
	if runner, err := c.reader(ctx, c.binaries, format); runner != nil || err != nil {
		return runner, err
	}
	installed, err := allInstalled()
	if err != nil {
		return nil, err
	}
	if runner, err := c.reader(ctx, installed, format); runner != nil || err != nil {
		return runner, err
	}
	return nil, envelope.NotFound.Errorf("no runner here reads policies of format %q\nhint: \"sandwitness doctor\" lists the runners and their formats", format)
}

// reader returns the one of the binaries that reads the format, or nil.
func (c *Crew) reader(ctx context.Context, binaries []Binary, format string) (*Runner, error) {
	var chosen *Runner
	for _, binary := range binaries {
		runner, err := c.launch(ctx, binary)
		switch {
		case err != nil:
			return nil, err
		case !slices.Contains(runner.Self.GetFormats(), format):
			continue
		case binary.Name == defaultRunner:
			return runner, nil
		case binary.installed == nil && len(runner.Self.GetEntitlements()) > 0:
			return nil, envelope.NotFound.Errorf("runner %q reads format %q, but its entitlements can change a verdict, so it must be asked for\nhint: choose it with --runner, or install %s%s beside sandwitness",
				runner.Name, format, binaryPrefix, defaultRunner)
		case chosen != nil:
			return nil, envelope.BadRequest.Errorf("runners %q and %q both read format %q\nhint: choose one with --runner",
				chosen.Name, runner.Name, format)
		}
		chosen = runner
	}
	return chosen, nil
}

// entitle gives the request its entitlements, which must include the required ones.
func (r *Runner) entitle(request *runnerv1.RunRequest, required []string, predict *Prediction) (err error) {
	request.Entitlements, err = entitlements(r.Name, r.Self.GetEntitlements(), required, predict)
	return err
}

// entitlements returns those that a run has: the runner's own, unless a prediction replaces them.
func entitlements(runner string, own []*runnerv1.Entitlement, required []string, predict *Prediction) ([]*runnerv1.Entitlement, error) {
	holder := fmt.Sprintf("runner %q", runner)
	if predict != nil && predict.Entitlements != nil {
		holder, own = "--entitlements", predict.Entitlements
	}
	missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool {
		return slices.ContainsFunc(own, func(held *runnerv1.Entitlement) bool {
			return held.GetName() == name && (held.GetFlag() || len(held.GetValues()) > 0)
		})
	})
	if len(missing) > 0 {
		return own, envelope.MissingEntitlements.Errorf("%s lacks entitlements that the specimen requires: %s", holder, strings.Join(missing, ", "))
	}
	return own, nil
}
