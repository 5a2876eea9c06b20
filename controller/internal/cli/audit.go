package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/audit"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

func (a *app) auditCommand() *cobra.Command {
	var flags modelFlags
	var output string
	options := pool.Options{Timeout: time.Minute, NoLogCapture: true}
	command := &cobra.Command{
		Use:   "audit POLICY",
		Short: "Try the known ways round each deny, and say which rules would close them",
		Long: `Try to get round what a profile denies by renaming, linking, replacing and
connecting: each deny, each require-not in an allow, and what is left to the
default. The attempts are real, and are made on stand-ins in a scratch
directory, never on the files that the profile names. A specimen is audited in
each cell of its matrix.

The exit status is 0 if ways were tried and none works, 1 if one does, a deny
protects nothing, nothing was tried or the audit could not be finished, and 2
for bad usage.`,
		Example: `  sandwitness audit -D SECRETS="$HOME/.ssh" -o found agent.sb`,
		RunE: func(command *cobra.Command, args []string) error {
			if info, err := os.Stat(output); err == nil && !info.IsDir() {
				return fmt.Errorf("-o: %s is not a folder", output)
			}
			variants, err := flags.loadVariants(command, args, load.Variants)
			if err != nil {
				return err
			}
			ctx, stop := interruptible()
			defer stop()
			var runners pool.Pool
			defer runners.Close()
			found, err := audit.Run(ctx, &runners, variants, options)
			if found != nil && output != "" {
				err = cmp.Or(found.Save(output), err)
			}
			return show(a, command, (*report.Terminal).Audit, found, err)
		},
	}
	flags.registerInputs(command.Flags())
	flags.registerFiles(command.Flags())
	command.Flags().StringVarP(&output, "output", "o", "", "write a specimen for each way that works into `DIR`")
	command.Flags().StringVar(&options.WorkDir, "work-dir", "", "make the stand-ins in `DIR`")
	return command
}
