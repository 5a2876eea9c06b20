package cli

import (
	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/fleet"
	"github.com/sandwitness/sandwitness/controller/internal/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/loader"
	"github.com/sandwitness/sandwitness/controller/internal/report"
	"github.com/sandwitness/sandwitness/internal/host"
)

func (a *app) checkCommand() *cobra.Command {
	var flags modelFlags
	var mode enforceMode
	command := &cobra.Command{
		Use:   "check POLICY",
		Short: "Compile a policy, and say how this machine would enforce it",
		Long: `Compile a policy, and list its errors, warnings, parameters and imports. POLICY is
a profile or a specimen. Unless it is for another system or other entitlements,
also apply it to an idle process, and say which layer enforces what.

The exit status is 0 if it compiles, even with warnings, 1 if it does not, and 2
for bad usage.`,
		Example: `  sandwitness check -D WORKSPACE="$PWD" agent.sb
  sandwitness check --os macos -f base.sb -f net.sb`,
		RunE: func(command *cobra.Command, args []string) error {
			loaded, _, err := flags.load(command, args, 0, 0)
			if loaded == nil {
				return err
			}
			if err != nil && !a.wantsJSON(command) {
				// The view shows the error in full.
				err = envelope.OutcomeOf(err).Errorf("the policy does not compile")
			}
			checkup := inspect.Check(loaded)
			if err == nil && loaded.OS == host.OS() && flags.entitlements == "" {
				rehearse(checkup, loaded, &flags, mode)
			}
			emit(a, command, envelope.New("check", checkup, err), (*report.Terminal).Check)
			return nil
		},
	}
	flags.register(command.Flags())
	mode.register(command.Flags())
	return command
}

func rehearse(checkup *inspect.Checkup, loaded *loader.Policy, flags *modelFlags, mode enforceMode) {
	ctx, stop := interruptible()
	defer stop()
	options := fleet.Options{Params: loaded.Params, ImportPaths: flags.policy.importPaths, Enforce: string(mode)}
	var err error
	if checkup.Enforcement, err = fleet.Rehearse(ctx, loaded.Written, options); err != nil {
		checkup.EnforcementError = envelope.Text(err.Error())
	}
}
