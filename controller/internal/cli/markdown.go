package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
)

// markdown is a value of --format, and the annotation of the commands that take it.
const markdown = "markdown"

func printsMarkdown(command *cobra.Command) bool {
	_, annotated := command.Annotations[markdown]
	return annotated
}

// checkFormat runs before any command does its work.
func (a *app) checkFormat(command *cobra.Command, _ []string) error {
	if a.format == markdown && !printsMarkdown(command) {
		return fmt.Errorf("--format markdown is for \"diff\" and \"test\", not %q\nhint: use text or json", command.Name())
	}
	return nil
}

func completeFormat(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	if printsMarkdown(command) {
		return []string{"text", "json", markdown}, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp
}

// showOrComment is [show] for a command that prints Markdown too.
func showOrComment[Data any](a *app, command *cobra.Command, view func(*report.Terminal, *Data), fill func(*report.Comment, *Data), data *Data, err error) error {
	if a.format != markdown || data == nil {
		return show(a, command, view, data, err)
	}
	a.comment(command, err, func(c *report.Comment) { fill(c, data) })
	return nil
}

// comment ends a command with Markdown.
func (a *app) comment(command *cobra.Command, err error, fill func(*report.Comment)) {
	result := envelope.New[*struct{}](kindOf(command), nil, err).Result
	c := report.NewComment(command.Name(), command.Flags().Args(), result)
	fill(c)
	a.finish(result, c.Write(os.Stdout))
}
