package cli

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/signing"
)

// predictFlags turn a run into a question for the model.
type predictFlags struct {
	enabled bool
	model   modelFlags
}

func (p *predictFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&p.enabled, "predict", false, "attempt nothing, and judge every step on the model")
	flags.StringVar(&p.model.system, "os", "", "with --predict, answer for `SYSTEM` macos, linux or openbsd (default: this machine's)")
	flags.StringVar(&p.model.entitlements, "entitlements", "", "with --predict, give the process the entitlements in `PLIST`")
}

// prediction is nil for a real run.
func (p *predictFlags) prediction() (*launch.Prediction, error) {
	if !p.enabled {
		if p.model.system != "" || p.model.entitlements != "" {
			return nil, errors.New("--os and --entitlements need --predict\nhint: a real run happens on this system, with its runner's entitlements")
		}
		return nil, nil
	}
	options, err := p.model.options()
	if err != nil {
		return nil, err
	}
	prediction := &launch.Prediction{OS: options.OS}
	if p.model.entitlements != "" {
		// Even an empty list replaces the runner's.
		prediction.Entitlements = []*runnerv1.Entitlement{}
	}
	for _, name := range slices.Sorted(maps.Keys(options.Entitlements)) {
		prediction.Entitlements = append(prediction.Entitlements, launch.WireEntitlement(name, signing.Entitlement(options.Entitlements[name])))
	}
	return prediction, nil
}
