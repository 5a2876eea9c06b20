package cli

import (
	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/report"
)

func (a *app) checkCommand() *cobra.Command {
	var flags modelFlags
	command := &cobra.Command{
		Use:   "check POLICY",
		Short: "Compile a policy, and list its errors, warnings, parameters and imports",
		Long: `Compile a policy, and list its errors, warnings, parameters and imports. POLICY is
a profile or a specimen. Nothing is run.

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
			emit(a, command, envelope.New("check", inspect.Check(loaded), err), (*report.Terminal).Check)
			return nil
		},
	}
	flags.register(command.Flags())
	return command
}
