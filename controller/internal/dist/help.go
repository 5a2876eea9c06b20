package main

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/controller/internal/cli"
	"github.com/sandwitness/sandwitness/internal/version"
)

// helpFiles returns the manual pages and completions, by their paths under a prefix.
// They are made here so that the shipped programs link no Markdown renderer.
func helpFiles(date time.Time) (tree, error) {
	execHelp, err := goTool(nil, "run", "-trimpath", "./runners/cmd/sandwitness-exec", "--help")
	if err != nil {
		return nil, err
	}
	files, err := manual(cli.Commands(), string(execHelp), date)
	if err != nil {
		return nil, err
	}
	var bash, zsh, fish bytes.Buffer
	root := cli.Commands()
	err = errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	files["share/bash-completion/completions/sandwitness"] = bash.Bytes()
	files["share/zsh/site-functions/_sandwitness"] = zsh.Bytes()
	files["share/fish/vendor_completions.d/sandwitness.fish"] = fish.Bytes()
	return files, err
}

// plain keeps help text as it is through cobra, which takes it for Markdown.
var plain = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `_`, `\_`, `<`, `\<`, `[`, `\[`, `&`, `\&`, `~`, `\~`)

// manual returns a page for each command, and rewrites root's help to do so.
func manual(root *cobra.Command, execHelp string, date time.Time) (tree, error) {
	for _, command := range visible(root) {
		command.Short, command.Long = plain.Replace(command.Short), plain.Replace(command.Long)
		command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
			// Its default is this machine's count.
			if flag.Name == "jobs" {
				flag.DefValue = "CPUS"
			}
		})
	}
	// Its help is Markdown already.
	root.InitDefaultCompletionCmd()

	pages := tree{}
	for _, command := range visible(root) {
		command.InitDefaultVersionFlag()
		if command.CommandPath() == "sandwitness exec" {
			command = execProgram(command.Short, execHelp)
		}
		command.DisableAutoGenTag = true
		header := &doc.GenManHeader{Date: &date, Source: "Sandwitness " + version.Version, Manual: "Sandwitness Manual"}
		var page bytes.Buffer
		if err := doc.GenMan(command, header, &page); err != nil {
			return nil, fmt.Errorf("the page of %s: %w", command.CommandPath(), err)
		}
		pages[pageName(command)] = page.Bytes()
	}
	return pages, nil
}

// execProgram stands for sandwitness-exec, which shares a page with "sandwitness exec".
// Only the program knows its options, and it inherits none.
func execProgram(short, help string) *cobra.Command {
	usage, rest, _ := strings.Cut(strings.TrimPrefix(help, "usage: "), "\n")
	return &cobra.Command{
		Use:                   plain.Replace(usage),
		Short:                 short,
		Long:                  "```" + rest + "```\n\n**sandwitness exec** takes the same arguments. See **sandwitness(1)**.",
		DisableFlagsInUseLine: true,
	}
}

func pageName(command *cobra.Command) string {
	return "share/man/man1/" + strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1"
}

// visible lists command, and those beneath it that --help shows.
func visible(command *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{command}
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			commands = append(commands, visible(child)...)
		}
	}
	return commands
}
