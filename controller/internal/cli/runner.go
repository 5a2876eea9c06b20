package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/managing/doctor"
	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
)

func (a *app) runnerCommand() *cobra.Command {
	r := &runnerFlags{}
	return group("runner", "Sign, install and check runners of your own",
		a.runnerInstallCommand(),
		a.runnerSignCommand(),
		a.conformCommand(),
		r.command("list", "List the installed runners",
			perform(a, (*report.Terminal).Runners, r.list)),
		r.command("validate", "Check the signatures and files of one runner or all, and execute nothing",
			perform(a, (*report.Terminal).Runners, r.survey)),
		r.command("status", "Show a runner's signer, entitlements and state",
			perform(a, (*report.Terminal).RunnerStatus, withRunner(r, runnerStatus))),
		r.command("verify", "Verify a runner, launch it and ask what it can do",
			perform(a, (*report.Terminal).RunnerVerified, withRunner(r, doctor.Verify))),
		r.command("remove", "Uninstall a runner",
			perform(a, (*report.Terminal).RunnerRemoved, withRunner(r, r.remove))),
	)
}

// runnerFlags name an installed runner.
type runnerFlags struct{ registry.Selector }

func (r *runnerFlags) command(name, short string, run func(*cobra.Command, []string) error) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: exactArgs(0), RunE: run}
	command.Flags().StringVar(&r.ID, "id", "", "the runner with this `ID`")
	command.Flags().StringVar(&r.ServiceName, "service-name", "", "the runner with this service `NAME`")
	return command
}

func (r *runnerFlags) empty() bool { return r.Selector == registry.Selector{} }

// find returns the registry, and the named runner or else all.
func (r *runnerFlags) find() (*registry.Registry, []registry.Record, error) {
	index, err := registry.Load()
	if err != nil {
		return nil, nil, err
	}
	if r.empty() {
		return index, index.Runners, nil
	}
	record, err := index.Find(r.Selector)
	return index, []registry.Record{record}, err
}

// withRunner adapts a call about one runner, which the flags must name, for [perform].
func withRunner[Data any](r *runnerFlags, use func(context.Context, *registry.Registry, registry.Record) (*Data, error)) call[Data] {
	return func(ctx context.Context, _ []string) (*Data, error) {
		if r.empty() {
			return nil, errors.New("name a runner with --id or --service-name")
		}
		index, records, err := r.find()
		if err != nil {
			return nil, err
		}
		return use(ctx, index, records[0])
	}
}

func (r *runnerFlags) survey(context.Context, []string) (*registry.Survey, error) {
	index, records, err := r.find()
	if err != nil {
		return nil, err
	}
	return index.Survey(records)
}

func (r *runnerFlags) list(ctx context.Context, args []string) (*registry.Survey, error) {
	survey, err := r.survey(ctx, args)
	if survey == nil {
		return nil, err
	}
	return survey, nil // An untrusted runner is listed, and does not fail the command.
}

func runnerStatus(_ context.Context, index *registry.Registry, record registry.Record) (*registry.Status, error) {
	return index.Status(record)
}

func (r *runnerFlags) remove(ctx context.Context, _ *registry.Registry, _ registry.Record) (*registry.Record, error) {
	return registry.Remove(ctx, r.Selector)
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
