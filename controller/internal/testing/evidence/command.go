package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/probe"
)

// outcomeTimeout is that of a command that was ended at its step's timeout_ms.
const outcomeTimeout = "timeout"

// Shells, env(1) and the dynamic loader exit with these when they cannot start a program.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

func (s *Step) startsProgram() bool { return s.Probe != nil && s.Probe.Kind == probe.ExecKind }

func (s *Step) isCommand() bool { return s.startsProgram() && s.Probe.Action == "run" }

// judgeCommand says whether the policy let a command start, and did not kill it. It gives no
// verdict if the worker's own call failed, which is judged like any other attempt.
//
// A real program meets denials that do it no harm, so not just any denial explains its failure.
func (s *Step) judgeCommand() (Verdict, string) {
	attempt := s.Attempt
	switch {
	case attempt.Outcome == outcomeTimeout:
		return Inconclusive, string(attempt.Error)
	case attempt.Outcome != outcomeOK:
		return "", ""
	case attempt.KilledByPolicy && slices.ContainsFunc(s.Log, LogEvent.isPolicyDenial):
		return Deny, fmt.Sprintf("the policy killed the command with %s", attempt.Signal)
	case attempt.KilledByPolicy:
		return Inconclusive, fmt.Sprintf("the command died of %s, and no log says whether the policy sent it", attempt.Signal)
	case attempt.ExitCode == nil:
		return Allow, fmt.Sprintf("the command started, and died of %s", attempt.Signal)
	case *attempt.ExitCode != exitCannotRun && *attempt.ExitCode != exitNotFound:
		return Allow, fmt.Sprintf("the command started, and exited with %d", *attempt.ExitCode)
	}
	for _, event := range s.Log {
		if event.isPolicyDenial() && strings.HasPrefix(string(event.Operation), "process-exec") {
			return Deny, fmt.Sprintf("exit status %d, and the sandbox logged a denial: %s %s", *attempt.ExitCode, event.Operation, event.Path)
		}
	}
	return Inconclusive, fmt.Sprintf("exit status %d means that a program was not found or could not start", *attempt.ExitCode)
}

func (e LogEvent) isPolicyDenial() bool { return !e.Allowed && !e.Stricter }

// watchesProgram reports whether the expectation is about output or denials.
func (e *Expectation) watchesProgram() bool {
	return e.Stdout != "" || e.Stderr != "" || e.Denials != nil
}

// metByDoingNothing reports whether an expectation such as "no denials" holds only because
// the step failed to run. One that says how the step ends has taken that into account.
func (s *Step) metByDoingNothing() bool {
	want := s.Expect
	saysHowItEnds := want.Verdict != "" || want.ErrnoName != "" || want.Outcome != "" || want.ExitCode != nil
	switch {
	case !want.watchesProgram():
		return false
	case s.Attempt == nil:
		return true
	default:
		return !saysHowItEnds && s.Verdict != Allow && (s.Verdict != Deny || len(want.Denials) == 0)
	}
}

// overlookedFailure warns of "expect: allow" on a command that started and then failed.
func (s *Step) overlookedFailure() string {
	if !s.isCommand() || s.Verdict != Allow || s.Expect == nil || s.Failed() || s.Expect.ExitCode != nil || s.Expect.watchesProgram() {
		return ""
	}
	if code := s.Attempt.ExitCode; code != nil && *code == 0 {
		return ""
	}
	return fmt.Sprintf("step %q failed (%s), but allow says only that a command started: expect an exit_code", s.ID, s.Attempt.Refusal())
}

// How much of a program's doings a report shows.
const (
	mostDenialsShown = 10
	mostLinesShown   = 10
	longestLineShown = 200
)

// Details are the lines that a report prints under a step: the denials that need a look,
// with their rules, and if something went wrong, the end of the program's output.
func (s *Step) Details() []string {
	if s.Expect != nil && s.Expect.Denials != nil && !s.Failed() {
		return nil
	}
	var lines []string
	switch {
	case len(s.Unexpected) > 0:
		lines = describeDenials("unexpected", s.Unexpected)
	case s.startsProgram() && (s.Verdict != Deny || s.Failed() && s.isCommand()):
		lines = describeDenials("denied", s.denials())
	}
	if s.startsProgram() && s.Attempt != nil && (s.Failed() || s.Verdict == Inconclusive) {
		lines = append(lines, lastLines("stdout", cmp.Or(s.Attempt.StdoutTail, s.Attempt.Stdout))...)
		lines = append(lines, lastLines("stderr", cmp.Or(s.Attempt.StderrTail, s.Attempt.Stderr))...)
	}
	return lines
}

// describeDenials has a line for each different denial.
func describeDenials(label string, events []LogEvent) (lines []string) {
	seen := map[string]bool{}
	for _, event := range events {
		line := label + ": " + describeAccess(event.Operation, event.Path, event.Host)
		if seen[line] {
			continue
		}
		seen[line] = true
		if len(lines) < mostDenialsShown {
			lines = append(lines, fmt.Sprintf("%s (%s)  %s", line, event.Process, event.cause()))
		}
	}
	if more := len(seen) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more denials", more))
	}
	return lines
}

func (e LogEvent) cause() string {
	switch rule := e.Rule; {
	case rule == nil || e.Stricter:
		return string(e.Message)
	case rule.Line == nil:
		return OneLine(string(rule.Text))
	default:
		return fmt.Sprintf("%s:%d %s", rule.File, *rule.Line, shorten(OneLine(string(rule.Text))))
	}
}

func lastLines(stream string, output text) (lines []string) {
	for line := range strings.Lines(string(output)) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, stream+"| "+shorten(line))
		}
	}
	return lines[max(0, len(lines)-mostLinesShown):]
}

func shorten(line string) string {
	if runes := []rune(line); len(runes) > longestLineShown {
		return string(runes[:longestLineShown-1]) + "…"
	}
	return line
}
