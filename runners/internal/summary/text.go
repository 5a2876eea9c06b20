package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// The most causes that are shown.
const (
	shownOnFailure = 5
	shownOnSuccess = 3
)

// Failure returns the summary for a program that failed. Names in its lines are as the program gave them.
func (t *Tally) Failure(pid int) []string {
	causes := t.ranked(pid)
	var heading string
	switch {
	case len(causes) == 0 && t.probes == 0:
		return nil
	case len(causes) == 0:
		return []string{fmt.Sprintf("%s: nothing was denied but %s, which --log FILE would list", t.run.Name, counted(t.probes, "routine probe"))}
	case len(causes) == 1:
		heading = "the program failed after " + counted(t.denials, "denial") + ":"
	default:
		heading = "the program failed after " + counted(t.denials, "denial") + ". The likeliest cause is first:"
	}
	return t.lines(heading, causes, shownOnFailure, t.probes)
}

// Success returns the summary for a program that exited 0, which is most often empty.
func (t *Tally) Success() []string {
	causes := slices.DeleteFunc(t.ranked(0), func(c *cause) bool { return c.weight != major })
	if !t.run.ToldOnSuccess || len(causes) == 0 {
		return nil
	}
	return t.lines("the program succeeded, but had to do without this:", causes, shownOnSuccess, 0)
}

func (t *Tally) lines(heading string, causes []*cause, limit, probes int) []string {
	lines := []string{t.run.Name + ": " + heading}
	for _, c := range causes[:min(limit, len(causes))] {
		lines = append(lines, "  "+c.headline())
		for _, detail := range t.run.details(c) {
			lines = append(lines, "    "+detail)
		}
	}
	var omitted []string
	if len(causes) > limit {
		omitted = append(omitted, "less likely causes")
	}
	if probes > 0 {
		omitted = append(omitted, counted(probes, "routine probe"))
	}
	if omitted != nil {
		lines = append(lines, "  Not shown: "+strings.Join(omitted, " and ")+". --log FILE lists every denial.")
	}
	return lines
}

func counted(n int, noun string) string {
	if n == 1 {
		return "a " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (c *cause) headline() string {
	d := &c.last
	_, target := d.Subject.DescribeForLog()
	line := strings.TrimRight(fmt.Sprintf("%s[%d] %s %s", d.Program, d.PID, d.Operation, target), " ")
	if host := d.Subject.HostName(); !strings.HasPrefix(target, host) {
		line += " (" + host + ")"
	}
	if len(c.paths) > 1 {
		line += fmt.Sprintf(", and %d more in %s", c.count-1, c.folder)
	}
	return line
}

func (r *Run) details(c *cause) (lines []string) {
	d := &c.last
	if d.Message != "" {
		lines = append(lines, d.Message)
	}
	if d.Rule == nil {
		return lines
	}
	if lines = append(lines, "denied by "+citation(d)); r.Advice == NoAdvice {
		return lines
	}
	s := r.suggest(c)
	if len(s.opens) > 0 {
		lines = append(lines, "careful: allowing it opens "+strings.Join(s.opens, "; "))
	}
	if r.Patched && strings.HasPrefix(s.step, "add --") {
		s.step = `run "sandwitness app patch" again and ` + s.step
	}
	lines = append(lines, "to allow it, "+s.step)
	if s.mayOpenProxy {
		lines = append(lines, "but if that is a proxy, name it in https_proxy instead, as this would let it reach any host")
	}
	return lines
}

// citation names the rule that made a denial.
func citation(d *Denial) string {
	r := d.Rule
	if r.Pos.Line != 0 {
		return fmt.Sprintf("%s:%d %s", r.Pos.File, r.Pos.Line, r.Text)
	}
	why, isBuiltIn := strings.CutPrefix(strings.TrimPrefix(r.Text, "; "), "built in: ")
	if !isBuiltIn {
		return r.Text
	}
	if r.Filter == (policy.Elsewhere{}) && d.Subject.Socket.IsDatagram() {
		why = policy.WhyDatagramsNeedAddresses
	}
	return "a built-in rule: " + why
}
