package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/rundiff"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func (a *app) diffCommand() *cobra.Command {
	var flags modelFlags
	var noNewAccess bool
	var base string
	command := &cobra.Command{
		Use:   "diff {OLD NEW | --base REV FILE}",
		Short: "Compare two policies by meaning, or two saved runs",
		Long: `Show each region that one policy newly allows or denies, the most dangerous first,
with the two deciding rules. Extensions, matrix cells, and the parameters and
entitlements that you do not fix are tried with every value. Or show the verdicts
that changed between two JSON envelopes of "run" or "test".

With --base, the old policy is FILE as it is at a git revision, with that revision's
imports and fragments. A FILE that is new or deleted since then is a difference.

The exit status is 0 if there is no difference. It is 1 for a difference, an answer
that is not exact, or a policy that does not compile. It is 2 for bad usage, such
as a file or a revision that cannot be read.`,
		Example: `  sandwitness diff old.sb new.sb
  sandwitness diff --no-new-access --base origin/main agent.sb
  sandwitness diff before.json after.json`,
		Annotations: map[string]string{markdown: ""},
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("base") {
				return exactArgs(1)(command, args)
			}
			return exactArgs(2)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("base") {
				options, err := flags.options()
				if err != nil {
					return err
				}
				difference, err := inspect.DiffSince(base, args[0], options, noNewAccess)
				return showOrComment(a, command, (*report.Terminal).Difference, (*report.Comment).Difference, difference, err)
			}
			before, oldPolicy, oldErr := readOnce(args[0], args[1])
			after, newPolicy, newErr := readOnce(args[1], args[0])
			if errors.Is(oldErr, rundiff.ErrNotEnvelope) && errors.Is(newErr, rundiff.ErrNotEnvelope) {
				difference, err := diffPolicies(oldPolicy, newPolicy, &flags, noNewAccess)
				return showOrComment(a, command, (*report.Terminal).Difference, (*report.Comment).Difference, difference, err)
			}
			for _, err := range []error{oldErr, newErr} {
				if err != nil && !errors.Is(err, rundiff.ErrNotEnvelope) {
					return err
				}
			}
			if err := cmp.Or(oldErr, newErr); err != nil {
				return fmt.Errorf("%w\nhint: compare two policies, or two envelopes saved with --format json", err)
			}
			if noNewAccess {
				return errors.New("--no-new-access is for policies: a run tries only some requests")
			}
			comparison, err := rundiff.Runs(before, after)
			return showOrComment(a, command, (*report.Terminal).Comparison, (*report.Comment).Comparison, comparison, err)
		},
	}
	flags.registerInputs(command.Flags())
	flags.registerFormat(command.Flags())
	flags.registerTarget(command.Flags(), "")
	command.Flags().BoolVar(&noNewAccess, "no-new-access", false, "pass a pure tightening, and fail on new access or an answer that is not exact")
	command.Flags().StringVar(&base, "base", "", "compare FILE with itself at the git revision `REV`")
	return command
}

// readOnce reads a file that may be a pipe. With [rundiff.ErrNotEnvelope], it returns the file as a policy.
func readOnce(path, other string) ([]rundiff.Run, sbpl.Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, sbpl.Source{}, err
	}
	defer file.Close()
	var text bytes.Buffer
	runs, err := rundiff.Read(path, io.TeeReader(file, &text))
	if !errors.Is(err, rundiff.ErrNotEnvelope) {
		return runs, sbpl.Source{}, err
	}
	// A pipe takes the other file's extension, which tells YAML from SBPL.
	if info, err := file.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		path += filepath.Ext(other)
	}
	_, readErr := text.ReadFrom(io.LimitReader(file, document.MaxBytes+1))
	return nil, sbpl.Source{Name: path, Text: text.Bytes()}, cmp.Or(readErr, err)
}

func diffPolicies(before, after sbpl.Source, flags *modelFlags, noNewAccess bool) (*inspect.Difference, error) {
	options, err := flags.options()
	if err != nil {
		return nil, err
	}
	return inspect.Diff(before, after, options, noNewAccess)
}
