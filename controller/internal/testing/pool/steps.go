package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// checkSteps refuses a step that would be skipped, or would pass, through a mistake in the specimen.
func checkSteps(specimen *specimens.Specimen, runner launch.Identity, predicting bool) error {
	for _, step := range specimen.Steps {
		var message, hint string
		if step.Step.GetAttempt() == nil {
			message, hint = faultInQuery(step.Expect)
		} else {
			message, hint = faultInAttempt(step, runner, predicting)
		}
		if message != "" {
			return &diag.Diagnostic{
				Code: diag.BadRequest, Severity: diag.Error, Pos: diag.Position{File: specimen.Path, Line: step.Line},
				Message: message, Hint: hint,
			}
		}
	}
	return nil
}

func faultInQuery(want *specimens.Expectation) (message, hint string) {
	if want == nil || *want == (specimens.Expectation{Verdict: want.Verdict}) && evidence.Verdict(want.Verdict) != evidence.NotRun {
		return "", ""
	}
	return "the step has only a sandbox_check, so it can expect only a prediction",
		"expect allow, deny or unknown, or add an attempt"
}

func faultInAttempt(step specimens.Step, runner launch.Identity, predicting bool) (message, hint string) {
	attempt, want := step.Step.GetAttempt(), step.Expect
	declared := slices.ContainsFunc(runner.Self.GetAttempts(), func(offered *runnerv1.AttemptKind) bool {
		return offered.GetAction() == attempt.GetAction() && (attempt.GetKind() == "" || offered.GetKind() == attempt.GetKind())
	})
	const unsupported = string(evidence.Unsupported)
	if declared || want != nil && (want.Verdict == unsupported || want.Outcome == unsupported) {
		return "", ""
	}
	builtIn := probe.Of(attempt.GetKind(), attempt.GetAction())
	if builtIn == nil {
		name := strings.TrimPrefix(attempt.GetKind()+"/"+attempt.GetAction(), "/")
		return fmt.Sprintf("runner %q has no action %s", runner.Name, diag.Quote(name)), suggestAction(attempt.GetAction(), runner.Self.GetAttempts())
	}
	isForeign := builtIn.OnlyOn != "" && builtIn.OnlyOn != runner.Self.GetPlatform().GetOs()
	if isForeign || predicting || want == nil {
		return "", ""
	}
	return fmt.Sprintf("runner %q cannot attempt %s, so the step's expectation cannot be judged", runner.Name, builtIn.Action),
		"use a runner that can, or write expect: unsupported"
}

// suggestAction offers the actions that share a word, as read_file does with open_read, or
// else the one that is spelled most alike.
func suggestAction(action string, offered []*runnerv1.AttemptKind) string {
	var all, alike []string
	words := strings.FieldsFunc(action, func(r rune) bool { return r == '_' || r == '-' })
	for _, candidate := range offered {
		name := candidate.GetAction()
		if name == action {
			return fmt.Sprintf("did you mean the kind %q?", candidate.GetKind())
		}
		all = append(all, name)
		// A bare "read" is a sysctl's, which is seldom what was meant.
		if name != "read" && slices.ContainsFunc(strings.Split(name, "_"), func(word string) bool { return slices.Contains(words, word) }) {
			alike = append(alike, diag.Quote(name))
		}
	}
	const forPlugin = "if it is a plugin's, name that runner"
	if nearest := spelling.Nearest(action, all); len(alike) == 0 && nearest != "" {
		alike = []string{diag.Quote(nearest)}
	}
	if len(alike) > 0 {
		return fmt.Sprintf("did you mean %s? Or, %s", strings.Join(alike, " or "), forPlugin)
	}
	return fmt.Sprintf("%s; this one has %s", forPlugin, cmp.Or(strings.Join(all, ", "), "no actions"))
}
