package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/compare"
	"github.com/sandwitness/sandwitness/controller/internal/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/report"
)

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show the verdicts that changed between two saved runs",
		Long: `Compare two JSON envelopes of "run" or "test". Pids, times, scratch paths and
listeners' ports are ignored.

The exit status is 1 if a verdict changed or a step or specimen came or went, 0 if
not, and 2 if a file cannot be compared.`,
		Example: `  sandwitness test --format json specimens >before.json
  sandwitness diff before.json after.json`,
		Args: exactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			before, oldErr := compare.Read(args[0])
			after, newErr := compare.Read(args[1])
			if err := cmp.Or(oldErr, newErr); errors.Is(err, compare.ErrNotEnvelope) {
				return fmt.Errorf("%w\nhint: save one with --format json", err)
			} else if err != nil {
				return err
			}
			comparison, err := compare.Runs(before, after)
			emit(a, command, envelope.New("diff", comparison, err), (*report.Terminal).Comparison)
			return nil
		},
	}
}
