package launch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/signing"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Need is what decides which runner gets a specimen.
type Need struct {
	Format string
	// Asked is what the specimen asks for. Runner and RunnerMode are flags, which override it.
	Asked              specimens.Runner
	Runner, RunnerMode string
	Predict            *Prediction
	// OS and Entitlements are those of the specimen's cell.
	OS           string
	Entitlements load.Entitlements
}

// isModelled reports whether a runner on this machine will attempt nothing.
func (n Need) isModelled() bool { return n.Predict != nil || n.OS != "" && n.OS != host.OS() }

// A Prediction says which process the model should answer for.
type Prediction struct {
	// OS is empty for the runner's own system.
	OS string
	// Entitlements replace the runner's unless they are nil.
	Entitlements []*runnerv1.Entitlement
}

// Runners are the live runners of this machine that one job has launched. The zero
// value is ready, and must be closed.
type Runners struct {
	// Builtins are found beside the controller, if nil.
	Builtins []Binary
	launched map[string]*Runner
	// codesign is nil where the kernel does not read entitlements from a binary.
	codesign *signing.Codesign
}

// Close ends the runners.
func (rs *Runners) Close() {
	for _, runner := range rs.launched {
		runner.Close()
	}
}

// keep returns the live runner that has the key, or else starts one.
func (rs *Runners) keep(key string, start func() (*Runner, error)) (*Runner, error) {
	if runner := rs.launched[key]; runner != nil {
		if !runner.Process.HasExited() {
			return runner, nil
		}
		runner.Close()
	}
	runner, err := start()
	if err != nil {
		return nil, err
	}
	if rs.launched == nil {
		rs.launched = map[string]*Runner{}
	}
	rs.launched[key] = runner
	return runner, nil
}

// Choose returns the runner that is named, or else the one that reads the format, with the
// entitlements of the specimen's cell.
func (rs *Runners) Choose(ctx context.Context, need Need) (*Runner, error) {
	runner, err := rs.choose(ctx, need)
	if err != nil || need.Entitlements == nil {
		return runner, err
	}
	return rs.entitle(ctx, runner, need)
}

func (rs *Runners) choose(ctx context.Context, need Need) (*Runner, error) {
	if rs.Builtins == nil {
		var err error
		if rs.Builtins, err = Builtins(); err != nil {
			return nil, err
		}
	}
	selector := need.selector()
	if selector == (registry.Selector{}) {
		return rs.chooseByFormat(ctx, need)
	}
	binary, err := resolve(rs.Builtins, selector)
	if err != nil {
		return nil, err
	}
	if binary.installed != nil {
		if _, err := Entitlements(binary.Name, WireEntitlements(binary.installed.Manifest.Entitlements), need.Asked.RequiredEntitlements, need.Predict); err != nil {
			return nil, err
		}
	}
	return rs.launch(ctx, binary, need)
}

// Reattach returns the runner that its author started, at PID:SOCKET.
func (rs *Runners) Reattach(ctx context.Context, address string) (*Runner, error) {
	return rs.keep(address, func() (*Runner, error) { return reattach(ctx, address) })
}

func (rs *Runners) launch(ctx context.Context, binary Binary, need Need) (*Runner, error) {
	binary.standby = !need.isModelled()
	return rs.keep(binary.Path, func() (*Runner, error) { return Start(ctx, binary) })
}

// chooseByFormat turns to the installed runners only if no built-in one will do.
func (rs *Runners) chooseByFormat(ctx context.Context, need Need) (*Runner, error) {
	if runner, err := rs.readerOf(ctx, rs.Builtins, need); runner != nil || err != nil {
		return runner, err
	}
	installed, err := allInstalled()
	if err != nil {
		return nil, err
	}
	if runner, err := rs.readerOf(ctx, installed, need); runner != nil || err != nil {
		return runner, err
	}
	return nil, envelope.NotFound.Errorf("no runner here reads policies of format %q\nhint: \"sandwitness doctor\" lists the runners and their formats", need.Format)
}

// readerOf returns the one of the binaries that reads the format, or nil.
func (rs *Runners) readerOf(ctx context.Context, binaries []Binary, need Need) (*Runner, error) {
	var chosen *Runner
	for _, binary := range binaries {
		runner, err := rs.launch(ctx, binary, need)
		switch {
		case err != nil:
			return nil, err
		case !slices.Contains(runner.Self.GetFormats(), need.Format):
			continue
		case binary.Name == defaultRunner:
			return runner, nil
		case binary.installed == nil && len(runner.Self.GetEntitlements()) > 0:
			return nil, envelope.NotFound.Errorf("runner %q reads format %q, but its entitlements can change a verdict, so it must be asked for\nhint: choose it with --runner, or install %s%s beside sandwitness",
				runner.Name, need.Format, binaryPrefix, defaultRunner)
		case chosen != nil:
			return nil, envelope.BadRequest.Errorf("runners %q and %q both read format %q\nhint: choose one with --runner",
				chosen.Name, runner.Name, need.Format)
		}
		chosen = runner
	}
	return chosen, nil
}

// Entitlements returns those that a run has: the runner's own, unless a prediction replaces them.
// They must include the required ones.
func Entitlements(runner string, own []*runnerv1.Entitlement, required []string, predict *Prediction) ([]*runnerv1.Entitlement, error) {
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
