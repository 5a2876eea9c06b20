package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/signing"
)

// signFlags are shared by the commands that sign.
type signFlags struct {
	options    registry.SignOptions
	allowAdHoc bool
	codesign   signing.Codesign
}

func (s *signFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.options.Path, "bundle", "", "the runner: a bundle or a binary at `PATH`")
	flags.StringVar((*string)(&s.options.Kind), "kind", "", "require the `KIND` byoxpc (a bundle) or machme (a bare binary)")
	flags.StringVar(&s.options.Identity, "identity", "", "sign with this `KEY`: a name from \"key generate\", or a minisign secret key file")
	flags.BoolVar(&s.allowAdHoc, "allow-adhoc", false, "do without a signature, and pin the files by hash only")
	flags.StringVar(&s.options.Entitlements, "entitlements", "", "give the runner the entitlements in `PLIST`")
	flags.StringVar(&s.codesign.Identity, "codesign-identity", "", "on macOS, the `CERTIFICATE` for codesign (default: Apple's ad hoc signature)")
	command.MarkFlagsMutuallyExclusive("identity", "allow-adhoc")
}

func (s *signFlags) checked() (registry.SignOptions, error) {
	o := s.options
	switch {
	case o.Path == "":
		return o, errors.New("--bundle must name the runner's bundle or binary")
	case o.Kind != "" && o.Kind != signing.Bundle && o.Kind != signing.Binary:
		return o, errors.New("--kind must be byoxpc or machme")
	case runtime.GOOS == "darwin":
		o.Codesign = &s.codesign
	case s.codesign.Identity != "":
		return o, errors.New("--codesign-identity works only on macOS")
	}
	return o, nil
}

func warnOfEntitlements(entitlements signing.Entitlements) {
	for _, warning := range entitlements.MacOSWarnings() {
		fmt.Fprintln(os.Stderr, "sandwitness: warning:", warning)
	}
}

func (a *app) runnerSignCommand() *cobra.Command {
	var flags signFlags
	command := &cobra.Command{
		Use:   "sign --bundle PATH (--identity KEY | --allow-adhoc)",
		Short: "Write a signed manifest beside a runner, for others to install",
		Args:  exactArgs(0),
		RunE: perform(a, (*report.Terminal).Signed, func(ctx context.Context, _ []string) (*registry.Signed, error) {
			options, err := flags.checked()
			if err != nil {
				return nil, err
			}
			if options.Identity == "" && !flags.allowAdHoc {
				return nil, errors.New("signing needs --identity KEY, or --allow-adhoc for a manifest alone")
			}
			signed, err := registry.Sign(ctx, options)
			if err == nil {
				warnOfEntitlements(signed.Manifest.Entitlements)
			}
			return signed, err
		}),
	}
	flags.register(command)
	return command
}

func (a *app) runnerInstallCommand() *cobra.Command {
	var flags signFlags
	var options registry.InstallOptions
	command := &cobra.Command{
		Use:   "install --bundle PATH [--identity KEY | --allow-adhoc]",
		Short: "Copy a runner into the private store",
		Long: `Copy a runner into the private store. With neither --identity nor --allow-adhoc,
the manifest that "runner sign" wrote beside it must be signed by a trusted key.`,
		Example: `  sandwitness runner install --bundle bin/sandwitness-runner-standard --allow-adhoc \
      --entitlements reader.plist --service-name reader`,
		Args: exactArgs(0),
		RunE: perform(a, (*report.Terminal).RunnerStatus, func(ctx context.Context, _ []string) (*registry.Status, error) {
			var err error
			if options.SignOptions, err = flags.checked(); err != nil {
				return nil, err
			}
			builtins, _ := launch.Builtins() // With none, no name is taken.
			options.Reserved = envelope.Map(builtins, func(b launch.Binary) string { return b.Name })
			options.AllowAdHoc = flags.allowAdHoc
			status, err := registry.Install(ctx, options)
			// An installed runner stays on this machine, while a signed one may be shipped to a Mac.
			if err == nil && options.Codesign != nil {
				warnOfEntitlements(status.Entitlements)
			}
			return status, err
		}),
	}
	flags.register(command)
	command.Flags().StringVar(&options.ServiceName, "service-name", "", "the `NAME` that specimens use (default: the bundle's identifier, or the file's name)")
	command.Flags().StringArrayVar(&options.Env, "env", nil, "start the runner with `NAME=VALUE` in its environment")
	return command
}
