package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
	"github.com/sandwitness/sandwitness/specimens"
)

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	var cell string
	command := &cobra.Command{
		Use:   "run SPECIMEN",
		Short: "Apply a specimen's policy in a fresh process, and report what the kernel did",
		Long: `Apply a specimen's policy in a fresh process, attempt each of its steps, and
report what the kernel did. SPECIMEN is a JSON or YAML file, or - for stdin.

The report is text on a terminal and JSON otherwise. The exit status is 0 when
the run completed and met every expectation, 1 when it did not, and 2 for bad
usage or an unreadable specimen.`,
		Example: `  sandwitness run workspace.yaml
  sandwitness run --predict --os macos workspace.yaml
  sandwitness run -D WORKSPACE="$PWD" agent.yaml | jq '.data.runner_result.steps[].verdict'`,
		Args:        exactArgs(1),
		Annotations: map[string]string{jsonWhenPiped: ""},
		Run: func(command *cobra.Command, args []string) {
			ctx, stop := interruptible()
			defer stop()
			if a.wantsJSON(command) {
				// The first encoding of a type is slow, so it is done while the runner works.
				go func() { _ = evidence.Envelope{}.Write(io.Discard) }()
			}
			var runners pool.Pool
			defer runners.Close()
			emit(a, command, runSpecimen(ctx, &runners, args[0], cell, &flags), (*report.Terminal).Run)
		},
	}
	flags.register(command.Flags())
	command.Flags().StringVar(&cell, "cell", "", "run the cell `NAME` of the specimen's matrix")
	command.Flags().StringVar(&flags.direct.Reattach, "reattach", "", "use the runner that was started with --reattach and printed `PID:SOCKET`")
	command.Flags().StringVar(&flags.direct.Host, "host", "local", "run on the machine at `ssh://[USER@]HOST[:PORT]`")
	command.MarkFlagsMutuallyExclusive("reattach", "runner")
	command.MarkFlagsMutuallyExclusive("reattach", "runner-mode")
	command.PreRun = func(*cobra.Command, []string) {
		// A reattached runner may sit at a breakpoint for as long as its author likes.
		if flags.direct.Reattach != "" && !command.Flags().Changed("timeout-ms") {
			flags.timeoutMS = (24 * time.Hour).Milliseconds()
		}
	}
	registerDebugging(command.Flags(), &flags.direct.Debugging)
	return command
}

func runSpecimen(ctx context.Context, runners *pool.Pool, path, cell string, flags *runFlags) evidence.Envelope {
	options, err := flags.options()
	if err != nil {
		return pool.Refusal(path, options, err)
	}
	specimen, err := loadSpecimen(ctx, path)
	if err != nil {
		if info, _ := os.Stat(path); info != nil && info.IsDir() {
			err = fmt.Errorf("%w\nhint: \"sandwitness test\" runs every specimen in a folder", err)
		}
		return pool.Refusal(path, options, err)
	}
	if specimen, err = suite.InCell(specimen, cell); err != nil {
		return pool.Refusal(path, options, err)
	}
	return runners.Run(ctx, specimen, options)
}

// loadSpecimen reads the specimen at path, or on stdin for "-". A read from a
// terminal or a pipe can block for ever, so it is abandoned when ctx ends.
func loadSpecimen(ctx context.Context, path string) (*specimens.Specimen, error) {
	var specimen *specimens.Specimen
	done := make(chan error, 1)
	go func() {
		var err error
		if path == "-" {
			specimen, err = specimens.Read("stdin", os.Stdin, ".")
		} else {
			specimen, err = specimens.Load(path)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, envelope.Stopped(ctx)
	case err := <-done:
		return specimen, err
	}
}
