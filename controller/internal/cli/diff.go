package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/rundiff"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

func (a *app) diffCommand() *cobra.Command {
	var flags modelFlags
	var noNewAccess bool
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two policies by meaning, or two saved runs",
		Long: `Show what one policy newly allows and denies, each with an example and the two
deciding rules. Or show the verdicts that changed between two JSON envelopes of
"run" or "test".

The exit status is 1 for a difference or an answer that is not exact, 0 if there is
none, and 2 if a file cannot be compared.`,
		Example: `  sandwitness diff --no-new-access <(git show main:agent.sb) agent.sb
  sandwitness diff before.json after.json`,
		Args: exactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			paths, discard, err := rereadable(args)
			defer discard()
			if err != nil {
				return err
			}
			before, oldErr := rundiff.Read(paths[0])
			after, newErr := rundiff.Read(paths[1])
			if errors.Is(oldErr, rundiff.ErrNotEnvelope) && errors.Is(newErr, rundiff.ErrNotEnvelope) {
				difference, err := diffPolicies(paths, &flags, noNewAccess)
				return show(a, command, (*report.Terminal).Difference, difference, err)
			}
			if err := cmp.Or(oldErr, newErr); errors.Is(err, rundiff.ErrNotEnvelope) {
				return fmt.Errorf("%w\nhint: compare two policies, or two envelopes saved with --format json", err)
			} else if err != nil {
				return err
			}
			if noNewAccess {
				return errors.New("--no-new-access is for policies: a run tries only some requests")
			}
			comparison, err := rundiff.Runs(before, after)
			return show(a, command, (*report.Terminal).Comparison, comparison, err)
		},
	}
	flags.registerInputs(command.Flags())
	flags.registerTarget(command.Flags(), "")
	command.Flags().BoolVar(&noNewAccess, "no-new-access", false, "pass a pure tightening, and fail on new access or an answer that is not exact")
	return command
}

func diffPolicies(paths []string, flags *modelFlags, noNewAccess bool) (*inspect.Difference, error) {
	options, err := flags.options()
	if err != nil {
		return nil, err
	}
	before, oldErr := load.Files(paths[:1], options)
	after, newErr := load.Files(paths[1:], options)
	if err := cmp.Or(oldErr, newErr); err != nil {
		return nil, err
	}
	return inspect.Diff(before, after, noNewAccess)
}

// rereadable copies a pipe to a file, as it is read once to tell what it holds.
// The copy takes the other file's extension, which tells YAML from SBPL.
func rereadable(paths []string) (files []string, discard func(), err error) {
	const most = 1<<30 + 1
	var copies []string
	discard = func() {
		for _, path := range copies {
			os.Remove(path)
		}
	}
	for i, path := range paths {
		if info, err := os.Stat(path); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
			files = append(files, path)
			continue
		}
		pipe, err := os.Open(path)
		if err != nil {
			return nil, discard, err
		}
		defer pipe.Close()
		file, err := os.CreateTemp("", [...]string{"old-*", "new-*"}[i]+strings.ReplaceAll(filepath.Ext(paths[1-i]), "*", ""))
		if err != nil {
			return nil, discard, err
		}
		files, copies = append(files, file.Name()), append(copies, file.Name())
		_, err = io.Copy(file, io.LimitReader(pipe, most))
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, discard, err
		}
	}
	return files, discard, nil
}
