package evidence

import (
	"cmp"
	"fmt"
	"strings"
)

// Refusal is the kernel's answer in a word. There is none without an attempt.
func (a *Attempt) Refusal() string {
	switch {
	case a == nil:
		return ""
	case a.ErrnoName != "" || a.Signal != "":
		return string(cmp.Or(a.ErrnoName, a.Signal))
	case a.KR != nil && *a.KR != 0:
		return fmt.Sprintf("kr %d", *a.KR)
	case a.ExitCode != nil && *a.ExitCode != 0 && *a.ExitCode != a.RC:
		return fmt.Sprintf("exit %d", *a.ExitCode)
	default:
		return ""
	}
}

// Subject says what the step attempts or asks.
func (s *Step) Subject() string {
	if s.Never != nil {
		return s.Never.String()
	}
	if s.Probe != nil && s.Probe.Extension != nil {
		return s.Probe.Extension.describe(s.Probe.Action, s.Probe.Target)
	}
	var words []string
	if probe := s.Probe; probe != nil {
		words = append([]string{probe.Action, string(probe.Target)}, probe.Args...)
		if probe.Shell {
			words[1] = OneLine(words[1])
		}
		if probe.To != "" {
			words = append(words, "to", string(probe.To))
		}
	} else if check := s.Check; check != nil {
		words = []string{string(check.Operation), string(check.FilterValue)}
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// DecidingRule prefers the rule that the sandbox logged to the one predicted. It may be nil.
func (s *Step) DecidingRule() *Rule {
	for _, event := range s.Log {
		if s.Verdict == Deny && !event.Allowed && event.Rule != nil {
			return event.Rule
		}
	}
	if s.Model == nil {
		return nil
	}
	return s.Model.Rule
}

// IsAnsweredQuery reports whether the step attempts nothing, and has a prediction.
func (s *Step) IsAnsweredQuery() bool {
	return s.Probe == nil && s.Never == nil && (s.Check != nil || s.Model != nil)
}

// WithoutScratch puts ${WORK} in place of the scratch directory, whose name is random.
func (r *RunnerResult) WithoutScratch(text string) string {
	if r.WorkDir == "" {
		return text
	}
	return strings.ReplaceAll(text, string(r.WorkDir), "${WORK}")
}

// DecidingRule is a step's, with its text on one line and without the scratch directory.
func (r *RunnerResult) DecidingRule(step *Step) *Rule {
	rule := step.DecidingRule()
	if rule == nil {
		return nil
	}
	return &Rule{File: rule.File, Line: rule.Line, Text: text(OneLine(r.WithoutScratch(string(rule.Text))))}
}

// OneLine joins the lines of a rule's text.
func OneLine(rule string) string { return strings.Join(strings.Fields(rule), " ") }
