package cli

import (
	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/internal/policy"
)

func (a *app) explainCommand() *cobra.Command {
	var flags modelFlags
	var kind string
	command := &cobra.Command{
		Use:   "explain POLICY OPERATION [TARGET]",
		Short: "Say what a policy decides, by which rule, and which rules lost",
		Long: `Say what a policy decides for one operation, by which rule, and why the other
matching rules lost. POLICY is a profile or a specimen. Nothing is run.

The exit status is 0 for any decision, 1 if the policy does not compile, and 2
for bad usage.`,
		Example: `  sandwitness explain -D WORKSPACE="$PWD" agent.sb file-write-data .git/config
  sandwitness explain --os macos -f base.sb -f net.sb network-outbound localhost:8080`,
		RunE: func(command *cobra.Command, args []string) error {
			loaded, args, err := flags.load(command, args, 1, 2)
			if err != nil {
				return err
			}
			target := ""
			if len(args) == 2 {
				target = args[1]
			}
			explanation, err := inspect.Explain(loaded, policy.Question{Operation: args[0], Kind: kind, Target: target})
			return show(a, command, (*report.Terminal).Explain, explanation, err)
		},
	}
	flags.register(command.Flags())
	command.Flags().StringVar(&kind, "kind", "", "take TARGET as a `KIND`, such as path, remote_udp or global_name (default: guessed)")
	return command
}
