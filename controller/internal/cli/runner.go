package cli

import "github.com/spf13/cobra"

func (a *app) runnerCommand() *cobra.Command {
	return group("runner", "Sign, install and check runners of your own",
		a.runnerInstallCommand(),
		a.runnerListCommand(),
		a.runnerStatusCommand(),
		a.runnerVerifyCommand(),
		a.runnerValidateCommand(),
		a.runnerRemoveCommand(),
		a.runnerSignCommand(),
		a.conformCommand(),
	)
}

// group returns a command that only holds others. Cobra would answer a mistyped
// subcommand with help and status 0, unless the group itself can run.
func group(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(subcommands...)
	return command
}
