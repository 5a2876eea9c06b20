package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/managing/doctor"
	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
)

// runnerFlags name an installed runner.
type runnerFlags struct{ registry.Selector }

func (r *runnerFlags) command(name, short string, run func(*cobra.Command, []string) error) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: exactArgs(0), RunE: run}
	command.Flags().StringVar(&r.ID, "id", "", "the runner with this `ID`")
	command.Flags().StringVar(&r.ServiceName, "service-name", "", "the runner with this service `NAME`")
	return command
}

func (r *runnerFlags) empty() bool { return r.Selector == registry.Selector{} }

func (r *runnerFlags) find() (*registry.Registry, registry.Record, error) {
	if r.empty() {
		return nil, registry.Record{}, errors.New("name a runner with --id or --service-name")
	}
	index, err := registry.Load()
	if err != nil {
		return nil, registry.Record{}, err
	}
	record, err := index.Find(r.Selector)
	return index, record, err
}

// survey checks the named runner, or else all.
func (r *runnerFlags) survey(context.Context, []string) (*registry.Survey, error) {
	if r.empty() {
		index, err := registry.Load()
		if err != nil {
			return nil, err
		}
		return index.Survey(index.Runners)
	}
	index, record, err := r.find()
	if err != nil {
		return nil, err
	}
	return index.Survey([]registry.Record{record})
}

func (a *app) runnerListCommand() *cobra.Command {
	var flags runnerFlags
	return flags.command("list", "List the installed runners",
		perform(a, (*report.Terminal).Runners, func(ctx context.Context, args []string) (*registry.Survey, error) {
			survey, err := flags.survey(ctx, args)
			if survey == nil {
				return nil, err
			}
			return survey, nil // An untrusted runner is listed, and does not fail the command.
		}))
}

func (a *app) runnerValidateCommand() *cobra.Command {
	var flags runnerFlags
	return flags.command("validate", "Check the signatures and files of one runner or all, and execute nothing",
		perform(a, (*report.Terminal).Runners, flags.survey))
}

func (a *app) runnerStatusCommand() *cobra.Command {
	var flags runnerFlags
	return flags.command("status", "Show a runner's signer, entitlements and state",
		perform(a, (*report.Terminal).RunnerStatus, func(context.Context, []string) (*registry.Status, error) {
			index, record, err := flags.find()
			if err != nil {
				return nil, err
			}
			return index.Status(record)
		}))
}

func (a *app) runnerVerifyCommand() *cobra.Command {
	var flags runnerFlags
	return flags.command("verify", "Verify a runner, launch it and ask what it can do",
		perform(a, (*report.Terminal).RunnerVerified, func(ctx context.Context, _ []string) (*doctor.RunnerDiagnosis, error) {
			index, record, err := flags.find()
			if err != nil {
				return nil, err
			}
			return doctor.Verify(ctx, index, record)
		}))
}

func (a *app) runnerRemoveCommand() *cobra.Command {
	var flags runnerFlags
	return flags.command("remove", "Uninstall a runner",
		perform(a, (*report.Terminal).RunnerRemoved, func(ctx context.Context, _ []string) (*registry.Record, error) {
			if _, _, err := flags.find(); err != nil {
				return nil, err
			}
			return registry.Remove(ctx, flags.Selector)
		}))
}
