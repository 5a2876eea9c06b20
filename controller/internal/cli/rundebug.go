package cli

import (
	"fmt"
	"os"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func registerDebugging(flags *pflag.FlagSet, debugging *pool.Debugging) {
	flags.BoolVar(&debugging.AtStart, "debug", false, "wait for a debugger before a worker applies the policy, and suspend the timeout")
	flags.StringArrayVar(&debugging.BreakAt, "break-at", nil, "wait for a debugger before the step with the id `STEP`; may repeat")
	debugging.Announce = func(waiting *runnerv1.Waiting) { fmt.Fprint(os.Stderr, howToAttach(waiting)) }
}

func howToAttach(waiting *runnerv1.Waiting) string {
	words := fmt.Sprintf("worker %d waits for a debugger", waiting.GetPid())
	if step := waiting.GetStepId(); step != "" {
		words += fmt.Sprintf(" before step %q", step)
	}
	if waiting.SleepMs != nil {
		words += fmt.Sprintf(" for %d ms", waiting.GetSleepMs())
	}
	// The symbol is the runner's word, and is about to be pasted into a shell.
	symbol := waiting.GetSymbol()
	if !regexp.MustCompile(`^[\w./:-]+$`).MatchString(symbol) {
		return words + fmt.Sprintf(":\n  dlv attach %[1]d\n  gdb -p %[1]d\n  lldb -p %[1]d\n", waiting.GetPid())
	}
	return words + fmt.Sprintf(`:
  dlv attach %[1]d  # then type "break %[2]s" and "continue"
  gdb -p %[1]d -ex "break '%[2]s'" -ex continue
  lldb -p %[1]d -o 'breakpoint set -n %[2]s' -o continue
`, waiting.GetPid(), symbol)
}
