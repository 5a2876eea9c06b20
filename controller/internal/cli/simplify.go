package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/confining/learn"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/internal/host"
)

func (a *app) simplifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "simplify TRACE",
		Short: `Fold the raw rules that (trace "file") wrote, and print a short profile`,
		Args:  exactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := host.ReadPolicy(args[0])
			if err != nil {
				return err
			}
			run, err := learn.ReadTrace(args[0], text)
			if err != nil {
				return err
			}
			if text, err = run.SBPL(args[0], nil, host.Fallbacks()); err != nil {
				return err
			}
			report.Note(run.Notes...)
			_, err = os.Stdout.Write(text)
			return err
		},
	}
}
