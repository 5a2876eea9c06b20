package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/sibling"
	"github.com/sandwitness/sandwitness/internal/startup"
)

// The exit statuses of sandbox-exec, which every command that hands over to a program shares.
const (
	exitUsage       = 64
	exitBadProfile  = 65
	exitCannotStart = 71
)

// exitWith makes the body of such a command, or its handler of bad flags. It reports
// any error itself, as cobra's report would set another status.
func exitWith[Input any](a *app, heading string, run func(*cobra.Command, Input) (int, error)) func(*cobra.Command, Input) error {
	return func(command *cobra.Command, input Input) error {
		var err error
		if a.exitCode, err = run(command, input); err != nil {
			report.Fail(heading, err)
		}
		return nil
	}
}

func badUsage(command *cobra.Command, err error) (int, error) {
	return exitUsage, usageError(command, err)
}

func (a *app) execCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "exec [-f FILE | -p TEXT] [-D KEY=VALUE] [--] COMMAND...",
		Short: "Run a program under a policy, as sandbox-exec does",
		Long: `Run a program, and all that it starts, under a policy. This is sandwitness-exec,
which takes the same arguments and starts faster; "sandwitness exec --help" lists them.`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: exitWith(a, "cannot start sandwitness-exec", func(_ *cobra.Command, args []string) (int, error) {
			return execConfined(args, startup.Environment())
		}),
	}
}

// execConfined replaces this process with sandwitness-exec, and returns only if it cannot.
func execConfined(args, environment []string) (int, error) {
	path, err := sibling.Path("sandwitness-exec")
	if err == nil {
		// On OpenBSD a program finds its own file by argv[0], and would look for a bare name on PATH.
		err = startup.Exec(path, append([]string{path}, args...), environment)
	}
	return exitCannotStart, fmt.Errorf("%w\nhint: install sandwitness-exec beside sandwitness, as \"make install\" does", err)
}
