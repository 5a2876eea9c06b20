package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/sibling"
	"github.com/sandwitness/sandwitness/internal/startup"
)

// exitCannotStart is what sandbox-exec exits with when it cannot run a program.
const exitCannotStart = 71

func (a *app) execCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "exec [-f FILE | -p TEXT] [-D KEY=VALUE] [--] COMMAND...",
		Short: "Run a program under a policy, as sandbox-exec does",
		Long: `Run a program, and all that it starts, under a policy. This is sandwitness-exec,
which takes the same arguments and starts faster; "sandwitness exec --help" lists them.`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		Run: func(_ *cobra.Command, args []string) {
			path, err := sibling.Path("sandwitness-exec")
			if err == nil {
				err = startup.Exec(path, append([]string{"sandwitness-exec"}, args...), startup.Environment())
			}
			report.Fail("cannot start sandwitness-exec", fmt.Errorf("%w\nhint: install it beside sandwitness, as \"make install\" does", err))
			a.exitCode = exitCannotStart
		},
	}
}
