// Package cli is the sandwitness command line. Each command has a file, and only
// parses, calls and prints.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/internal/version"
)

// An app is what the commands share.
type app struct {
	// format is empty unless --format is given.
	format   string
	exitCode int
}

// Main runs the command that args name, and returns its exit status.
func Main(args []string) int {
	a := &app{}
	root := a.rootCommand()
	root.SetArgs(args)
	if command, err := root.ExecuteC(); err != nil {
		a.refuse(command, args, err)
	}
	return a.exitCode
}

// Commands returns the tree of commands, for writing manuals and completions.
func Commands() *cobra.Command { return new(app).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "sandwitness",
		Short:         "Show, with evidence from the kernel, what a sandbox policy really allows",
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRunE: a.checkFormat,
	}
	root.SetVersionTemplate("sandwitness {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	a.registerFormat(root.PersistentFlags())
	_ = root.RegisterFlagCompletionFunc("format", completeFormat) // It fails only for a flag that is not there.
	addGroup(root, "Test a policy", initCommand(), a.runCommand(), a.testCommand(), convertCommand())
	addGroup(root, "Review a policy, or a change to one", a.explainCommand(), a.checkCommand(), a.diffCommand(), a.auditCommand())
	addGroup(root, "Confine a program", a.execCommand(), a.appCommand(), a.learnCommand(), a.simplifyCommand())
	addGroup(root, "Set up this machine and its runners", a.doctorCommand(), a.runnerCommand(), a.keyCommand(), a.trustCommand())
	root.AddCommand(serveCommand())
	return root
}

// addGroup adds commands that --help lists together, under the job that they do.
func addGroup(root *cobra.Command, job string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: job, Title: job + ":"})
	for _, command := range commands {
		command.GroupID = job
	}
	root.AddCommand(commands...)
}

// interruptible returns a context that the first Ctrl-C ends, so that a command
// can clean up and report. The second ends the process.
func interruptible() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// usageError adds to err the way to find out more.
func usageError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w\nhint: usage is \"%s\"; --help says more", err, command.UseLine())
}

// exactArgs is [cobra.ExactArgs] with a hint.
func exactArgs(n int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if err := cobra.ExactArgs(n)(command, args); err != nil {
			return usageError(command, err)
		}
		return nil
	}
}
