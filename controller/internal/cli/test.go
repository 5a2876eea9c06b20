package cli

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/htmlreport"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
	"github.com/sandwitness/sandwitness/internal/host"
)

func (a *app) testCommand() *cobra.Command {
	var flags testFlags
	command := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run specimens, and folders of them, in parallel",
		Long: `Run specimens, and folders of them, on a pool of runners, and report in a stable
order. The exit status is 0 if none failed, 1 if one did or if nothing was judged,
and 2 for bad usage.`,
		Example: `  sandwitness test policies/
  sandwitness test --coverage --junit report.xml --shard 1/4 policies/
  sandwitness test --host local --host ssh://mac policies/`,
		Annotations: map[string]string{markdown: ""},
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError(command, errors.New("no specimen or folder is named"))
			}
			options, err := flags.options(command.Flags())
			if err != nil {
				return err
			}
			junit := host.Output{Flag: "--junit", Path: flags.junit, Kind: suite.JUnit}
			html := host.Output{Flag: "--html", Path: flags.html, Kind: htmlreport.Page}
			if err := host.CheckOutputs(junit, html); err != nil {
				return err
			}
			options.Keep = options.Keep || a.wantsJSON(command) || flags.html != ""
			progress := report.NewProgress()
			options.Done = onSpecimenDone(progress, !a.wantsJSON(command) && a.format != markdown)
			options.BreachesFirst = a.format == markdown
			ctx, stop := interruptible()
			defer stop()
			result, err := suite.Test(ctx, args, options)
			progress.Clear()
			if result != nil {
				page := func(w io.Writer) error { return htmlreport.Write(w, result, err) }
				unwritten := errors.Join(junit.Replace(result.WriteJUnit), html.Replace(page))
				err = cmp.Or(unwritten, err)
			}
			return showOrComment(a, command, (*report.Terminal).Suite, (*report.Comment).Suite, result, err)
		},
	}
	flags.register(command.Flags())
	return command
}

// onSpecimenDone returns what updates the progress line and, with asText, prints each specimen.
func onSpecimenDone(progress *report.Progress, asText bool) func(*suite.Specimen, int) {
	terminal := report.NewTerminal(os.Stdout)
	done, failed := 0, 0
	return func(specimen *suite.Specimen, total int) {
		done++
		if specimen.Status() == suite.Failed {
			failed++
		}
		if asText {
			progress.Clear()
			terminal.Specimen(specimen)
			_ = terminal.Flush() // Printing the totals reports it.
		}
		progress.Show(done, total, failed)
	}
}
