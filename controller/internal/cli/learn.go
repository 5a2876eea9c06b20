package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/confining/learn"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/sibling"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/shell"
)

func (a *app) learnCommand() *cobra.Command {
	var output learn.Output
	var within string
	command := &cobra.Command{
		Use:   "learn -o FILE [flags] -- COMMAND...",
		Short: "Run a program, and write a policy that allows what it did",
		RunE: exitWith(a, "cannot learn", func(_ *cobra.Command, args []string) (int, error) {
			output.Places = host.Fallbacks()
			return learnFrom(args, within, output)
		}),
	}
	command.SetFlagErrorFunc(exitWith(a, "cannot learn", badUsage))
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&output.File, "output", "o", "", "write the policy to `FILE`")
	flags.StringVar(&output.Format, "policy-format", "sbpl", "write sbpl or pledge")
	flags.BoolVar(&output.Merge, "merge", false, "add this run to the policy, keeping your edits")
	flags.StringVar(&output.Specimen, "specimen", "", "also write a specimen that pins the profile to `FILE`")
	flags.StringVar(&within, "within", "", "confine the program by `PROFILE` while it is learned")
	return command
}

func learnFrom(command []string, within string, output learn.Output) (int, error) {
	if len(command) == 0 {
		return exitUsage, errors.New("there is no command to run")
	}
	if err := output.Check(); err != nil {
		return exitUsage, err
	}
	launcher, err := sibling.Path("sandwitness-exec")
	if err != nil {
		return exitCannotStart, err
	}
	if within == "" {
		report.Note("the program runs unconfined while it is learned; --within PROFILE bounds it")
	}
	run, status, err := output.Record(launcher, within, command)
	if err != nil {
		return exitCannotStart, err
	} else if run == nil {
		return max(status, 1), errors.New("nothing was recorded, so nothing is written")
	}
	if err := output.Write(run); err != nil {
		return exitCannotStart, err
	}
	if status != 0 {
		report.Note("the program failed, so the policy may lack what a full run needs")
	}
	report.Note(run.Notes...)
	if output.Format == format.Pledge {
		report.Note(howToRun(output.File, command))
	}
	return status, nil
}

func howToRun(file string, command []string) string {
	line := shell.Join(append([]string{"sandwitness", "exec", "-f", file, "--"}, command...)...)
	if report.Escape(line) != line {
		return "give the policy to exec with -f; the command holds characters that cannot be shown"
	}
	return "to run it confined:\n" + line
}
