package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	"github.com/sandwitness/sandwitness/signing"
)

// modelFlags say how to load a policy. A command that takes only some of them registers those.
type modelFlags struct {
	defines      []string
	importPaths  []string
	files        []string
	format       string
	system       string
	entitlements string
}

func (m *modelFlags) register(flags *pflag.FlagSet) {
	m.registerInputs(flags)
	m.registerFiles(flags)
	m.registerTarget(flags, "")
}

func (m *modelFlags) registerInputs(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&m.defines, "define", "D", nil, "set the policy parameter `KEY=VALUE`")
	flags.StringArrayVar(&m.importPaths, "import-path", nil, "also look for imports in `DIR`")
}

func (m *modelFlags) registerFormat(flags *pflag.FlagSet) {
	flags.StringVar(&m.format, "policy-format", "", "read the policy in `FORMAT`: "+strings.Join(load.Names(), ", ")+" (default: by its content)")
}

func (m *modelFlags) registerFiles(flags *pflag.FlagSet) {
	m.registerFormat(flags)
	flags.StringArrayVarP(&m.files, "file", "f", nil, "take the policy from `FILE`, in place of POLICY; repeat it to join fragments")
}

// registerTarget adds the flags that describe the process in question. Their help starts with when.
func (m *modelFlags) registerTarget(flags *pflag.FlagSet, when string) {
	flags.StringVar(&m.system, "os", "", when+"answer for `SYSTEM` macos, linux or openbsd (default: this machine's)")
	flags.StringVar(&m.entitlements, "entitlements", "", when+"give the process the entitlements in `PLIST`")
}

// load compiles the policy that -f or else the first argument names. It returns
// the other arguments, of which there must be from least to most.
func (m *modelFlags) load(command *cobra.Command, args []string, least, most int) (*format.Policy, []string, error) {
	paths, args, err := m.policyPaths(command, args, least, most)
	if err != nil {
		return nil, nil, err
	}
	options, err := m.options()
	if err != nil {
		return nil, nil, err
	}
	loaded, err := load.Files(paths, options)
	return loaded, args, err
}

// loadVariants is load for a command that takes no other argument, and looks into each cell of a matrix.
func (m *modelFlags) loadVariants(command *cobra.Command, args []string, read func([]string, format.Environment) ([]load.Variant, error)) ([]load.Variant, error) {
	paths, _, err := m.policyPaths(command, args, 0, 0)
	if err != nil {
		return nil, err
	}
	options, err := m.options()
	if err != nil {
		return nil, err
	}
	return read(paths, options)
}

// policyPaths returns the policy's files and the other arguments.
func (m *modelFlags) policyPaths(command *cobra.Command, args []string, least, most int) ([]string, []string, error) {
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
	return paths, args, nil
}

// target returns the system and the entitlements that the flags ask about.
func (m *modelFlags) target() (*launch.Prediction, error) {
	if !slices.Contains([]string{"", "macos", "linux", "openbsd"}, m.system) {
		return nil, fmt.Errorf("--os must be macos, linux or openbsd, not %q", m.system)
	}
	if m.entitlements == "" {
		return &launch.Prediction{OS: m.system}, nil
	}
	held, err := signing.LoadEntitlements(m.entitlements)
	if err != nil {
		return nil, fmt.Errorf("--entitlements: %w", err)
	}
	// Even an empty list replaces the runner's.
	return &launch.Prediction{OS: m.system, Entitlements: launch.WireEntitlements(held)}, nil
}

func (m *modelFlags) options() (format.Environment, error) {
	target, err := m.target()
	if err != nil {
		return format.Environment{}, err
	}
	params, err := m.params()
	return format.Environment{
		Format: m.format, ImportPaths: m.importPaths, OS: target.OS, Entitlements: policywire.Entitlements(target.Entitlements), Params: params,
	}, err
}

func (m *modelFlags) params() (map[string]string, error) {
	params := make(map[string]string, len(m.defines))
	for _, define := range m.defines {
		key, value, found := strings.Cut(define, "=")
		if !found || key == "" {
			return nil, fmt.Errorf("-D %q is not KEY=VALUE", define)
		}
		if !utf8.ValidString(define) {
			return nil, fmt.Errorf("-D %q is not UTF-8", define)
		}
		params[key] = value
	}
	return params, nil
}
