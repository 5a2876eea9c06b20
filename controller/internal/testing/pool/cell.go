package pool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// predictionIn returns what to predict for a specimen whose runner is on a system, or nil
// if its steps are to be attempted. A cell's system and entitlements win over those that were asked for.
func predictionIn(specimen *specimens.Specimen, system string, asked *launch.Prediction) *launch.Prediction {
	if asked == nil && cmp.Or(specimen.OS, system) == system {
		return nil
	}
	predict := *cmp.Or(asked, &launch.Prediction{})
	predict.OS = cmp.Or(specimen.OS, predict.OS)
	if specimen.Entitlements != nil {
		predict.Entitlements = nil // The runner has the cell's.
	}
	return &predict
}

// checkEntitled refuses a runner that was not given the cell's entitlements.
func checkEntitled(specimen *specimens.Specimen, chosen runner) error {
	if specimen.Entitlements == nil {
		return nil
	}
	switch from := chosen.Provenance(); from.Origin {
	case evidence.ForCell:
		return nil
	case evidence.Reattached:
		return envelope.BadRequest.Errorf("a reattached runner has its own entitlements, so a cell cannot give it others\nhint: leave out --reattach")
	default:
		return envelope.MissingEntitlements.Errorf("%s did not give its runner the cell's entitlements\nhint: upgrade sandwitness there", from.Host)
	}
}

const (
	allowJIT       = "com.apple.security.cs.allow-jit"
	unsignedMemory = "com.apple.security.cs.allow-unsigned-executable-memory"
)

// hardenedRuntime are the entitlements that lift a restriction of macOS's hardened runtime.
var hardenedRuntime = []string{
	allowJIT, unsignedMemory,
	"com.apple.security.get-task-allow",
	"com.apple.security.cs.allow-dyld-environment-variables",
	"com.apple.security.cs.disable-library-validation",
	"com.apple.security.cs.disable-executable-page-protection",
	"com.apple.security.cs.debugger",
}

// idleEntitlements returns a warning for each entitlement of a cell that has no known effect on a run.
func idleEntitlements(held load.Entitlements, request *runnerv1.RunRequest, result *evidence.RunnerResult, system string) (warnings []string) {
	if len(held) == 0 {
		return nil
	}
	system = cmp.Or(request.Options.PredictOs, system)
	var tested []string
	for _, view := range request.ByActor() {
		if !view.Unapplied() {
			tested = append(tested, testedEntitlements(view, system, result.Variables)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		if slices.Contains(tested, name) {
			continue
		}
		why := whyIdle(name, held[name], result, system)
		if why == "" {
			continue
		}
		warning := fmt.Sprintf("the entitlement %s has no known effect: the policy does not test it, and %s", diag.Quote(name), why)
		if nearest := spelling.Nearest(name, slices.Concat(tested, hardenedRuntime)); nearest != "" && !slices.Contains(hardenedRuntime, name) {
			warning += fmt.Sprintf("; did you mean %s?", diag.Quote(nearest))
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// whyIdle is empty if the entitlement decided whether a restriction lay on the worker.
func whyIdle(name string, held load.Entitlement, result *evidence.RunnerResult, system string) string {
	switch {
	case !slices.Contains(hardenedRuntime, name):
		return "it is none of the hardened runtime's"
	case len(held.Values) > 0 || held.JSON != "":
		return "only the value true lifts a restriction"
	case result.Fidelity == evidence.Modelled:
		return "the hardened runtime is not modelled"
	case system == "macos":
		return ""
	}
	// Runners report the two entitlements for executable memory as one.
	reportedAs := strings.Replace(name, unsignedMemory, allowJIT, 1)
	for _, hardening := range result.Hardening {
		if hardening.Entitlement == reportedAs && hardening.Status == "enforced" {
			return ""
		} else if hardening.Entitlement == reportedAs {
			return "the kernel does not enforce its restriction (" + string(hardening.Detail) + ")"
		}
	}
	return "the runner reported no restriction that it lifts on " + system
}

func testedEntitlements(request *runnerv1.RunRequest, system string, variables format.Variables) []string {
	document := policywire.Decode(request.Policy)
	document.HasVariables = true
	p, _ := load.Compile(document, format.Environment{ // The runner has reported any error.
		OS: system, Work: variables["WORK"], Import: load.NoFiles, Entitlements: policywire.Entitlements(request.Entitlements),
	})
	if p == nil || p.Profile == nil {
		return nil
	}
	return p.Profile.Entitlements
}
