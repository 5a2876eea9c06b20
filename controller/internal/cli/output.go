package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
)

// A choice is the value of a flag that takes one of a few words.
type choice struct {
	value       *string
	placeholder string
	words       []string
}

func (c choice) String() string { return *c.value }

func (c choice) Type() string { return c.placeholder }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return errors.New("it must be " + strings.Join(c.words, " or "))
	}
	*c.value = word
	return nil
}

func (a *app) registerFormat(flags *pflag.FlagSet) {
	flags.Var(choice{&a.format, "FORMAT", []string{"text", "json", markdown}}, "format", "print text or json, or markdown from diff and test")
}

// jsonWhenPiped annotates a command that prints JSON unless stdout is a terminal.
const jsonWhenPiped = "json-when-piped"

func (a *app) wantsJSON(command *cobra.Command) bool {
	if a.format != "" {
		return a.format == "json"
	}
	_, annotated := command.Annotations[jsonWhenPiped]
	return annotated && !term.IsTerminal(int(os.Stdout.Fd()))
}

// emit prints a command's result as its envelope or through view, puts any
// error on stderr, and sets the exit status.
func emit[Data any](a *app, command *cobra.Command, result envelope.Envelope[Data], view func(*report.Terminal, Data)) {
	var err error
	if a.wantsJSON(command) {
		err = result.Write(os.Stdout)
	} else {
		terminal := report.NewTerminal(os.Stdout)
		view(terminal, result.Data)
		err = terminal.Flush()
	}
	a.finish(result.Result, err)
}

// finish follows the printing of a result, which ended with err.
func (a *app) finish(result envelope.Result, err error) {
	a.exitCode = result.ExitCode
	if !result.OK {
		report.Fail(string(result.Outcome), result.Err)
	}
	if err != nil {
		report.Fail("cannot print the result", err)
		a.exitCode = max(a.exitCode, 1)
	}
}

// refuse reports an error that a command returned, or that kept it from starting.
// Its envelope has null for data.
func (a *app) refuse(command *cobra.Command, args []string, err error) {
	if a.format == "" {
		// Parsing stops at the first mistake, which may come before --format.
		lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
		lenient.ParseErrorsAllowlist.UnknownFlags = true
		lenient.Usage = func() {}
		a.registerFormat(lenient)
		_ = lenient.Parse(args) // Without a valid format, the default stands.
	}
	if a.format == markdown && printsMarkdown(command) {
		a.comment(command, err, func(*report.Comment) {})
		return
	}
	emit(a, command, envelope.New[*struct{}](kindOf(command), nil, err), func(*report.Terminal, *struct{}) {})
}

// kindOf is the kind of a command's envelope, such as runner_list.
func kindOf(command *cobra.Command) string {
	if !command.HasParent() {
		return "usage"
	}
	return strings.Join(strings.Fields(command.CommandPath())[1:], "_")
}

// show ends a command with its data and its error. With no data, the error is reported alone.
func show[Data any](a *app, command *cobra.Command, view func(*report.Terminal, *Data), data *Data, err error) error {
	if data == nil {
		return err
	}
	emit(a, command, envelope.New(kindOf(command), data, err), view)
	return nil
}

// A call does the work of a command, given its arguments.
type call[Data any] func(context.Context, []string) (*Data, error)

// perform makes a command's body from a view and a call that Ctrl-C may end.
func perform[Data any](a *app, view func(*report.Terminal, *Data), work call[Data]) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx, stop := interruptible()
		defer stop()
		data, err := work(ctx, args)
		return show(a, command, view, data, err)
	}
}
