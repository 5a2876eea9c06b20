package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
)

// An outputFormat is the value of --format.
type outputFormat string

const (
	formatText outputFormat = "text"
	formatJSON outputFormat = "json"
)

func (f *outputFormat) String() string { return string(*f) }

func (f *outputFormat) Type() string { return "FORMAT" }

func (f *outputFormat) Set(value string) error {
	if outputFormat(value) != formatText && outputFormat(value) != formatJSON {
		return errors.New("it must be text or json")
	}
	*f = outputFormat(value)
	return nil
}

// jsonWhenPiped annotates a command that prints JSON unless stdout is a terminal.
const jsonWhenPiped = "json-when-piped"

func (a *app) wantsJSON(command *cobra.Command) bool {
	if a.format != "" {
		return a.format == formatJSON
	}
	_, annotated := command.Annotations[jsonWhenPiped]
	return annotated && !term.IsTerminal(int(os.Stdout.Fd()))
}

// emit prints a command's result as its envelope or through view, puts any
// error on stderr, and sets the exit status.
func emit[Data any](a *app, command *cobra.Command, result envelope.Envelope[Data], view func(*report.Terminal, Data)) {
	a.exitCode = result.Result.ExitCode
	var err error
	if a.wantsJSON(command) {
		err = result.Write(os.Stdout)
	} else {
		terminal := report.NewTerminal(os.Stdout)
		view(terminal, result.Data)
		err = terminal.Flush()
	}

	stderr := report.NewTerminal(os.Stderr)
	defer stderr.Flush()
	if !result.Result.OK {
		stderr.Error(string(result.Result.Outcome), string(result.Result.Error))
	}
	if err != nil {
		stderr.Error("cannot print the result", err.Error())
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
		lenient.Var(&a.format, "format", "")
		_ = lenient.Parse(args) // Without a valid format, the default stands.
	}
	kind := "usage"
	if command.HasParent() {
		kind = strings.Join(strings.Fields(command.CommandPath())[1:], "_")
	}
	emit(a, command, envelope.New[*struct{}](kind, nil, err), func(*report.Terminal, *struct{}) {})
}
