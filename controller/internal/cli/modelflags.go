package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/signing"
)

// modelFlags are the flags of every command that asks a policy's model and runs nothing.
type modelFlags struct {
	policy       policyFlags
	files        []string
	system       string
	entitlements string
}

func (m *modelFlags) register(flags *pflag.FlagSet) {
	m.registerOptions(flags)
	flags.StringArrayVarP(&m.files, "file", "f", nil, "take the policy from `FILE`, in place of POLICY; repeat it to join fragments")
}

// registerOptions leaves out -f, for a command that takes two policies.
func (m *modelFlags) registerOptions(flags *pflag.FlagSet) {
	m.policy.register(flags)
	flags.StringVar(&m.system, "os", "", "answer for `SYSTEM` macos, linux or openbsd (default: this machine's)")
	flags.StringVar(&m.entitlements, "entitlements", "", "give the process the entitlements in `PLIST`")
}

// load compiles the policy that -f or else the first argument names. It returns
// the other arguments, of which there must be from least to most.
func (m *modelFlags) load(command *cobra.Command, args []string, least, most int) (*format.Policy, []string, error) {
	paths := m.files
	if len(paths) == 0 {
		if len(args) == 0 {
			return nil, nil, usageError(command, errors.New("no policy is named"))
		}
		paths, args = args[:1], args[1:]
	}
	if len(args) < least {
		return nil, nil, usageError(command, errors.New("an argument is missing after the policy"))
	}
	if len(args) > most {
		return nil, nil, usageError(command, fmt.Errorf("unexpected argument %q; to join fragments, put -f before each", args[most]))
	}
	options, err := m.options()
	if err != nil {
		return nil, nil, err
	}
	loaded, err := load.Files(paths, options)
	return loaded, args, err
}

func (m *modelFlags) options() (format.Environment, error) {
	options := format.Environment{ImportPaths: m.policy.importPaths, OS: m.system}
	if !slices.Contains([]string{"", "macos", "linux", "openbsd"}, m.system) {
		return options, fmt.Errorf("--os must be macos, linux or openbsd, not %q", m.system)
	}
	var err error
	if m.entitlements != "" {
		held, err := signing.LoadEntitlements(m.entitlements)
		if err != nil {
			return options, fmt.Errorf("--entitlements: %w", err)
		}
		options.Entitlements = map[string]sbpl.Entitlement{}
		for name, entitlement := range held {
			options.Entitlements[name] = sbpl.Entitlement(entitlement)
		}
	}
	options.Params, err = m.policy.params()
	return options, err
}
