package lint

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

const (
	maxFindings = 200
	// maxNamed bounds the further places that one finding names. It counts them all.
	maxNamed = 50
)

// findingKey is the same for each operation of a form.
type findingKey struct {
	pos         diag.Position
	code, about string
}

// A cause is the rule to blame for some mistakes, which get one finding between them.
type cause struct {
	pos      diag.Position
	code     string
	severity diag.Severity
}

// A remedy is a hint to which each mistake of a cause adds its parts.
type remedy struct {
	// format has one %s, for the parts.
	format, separator string
	parts             []string
}

// addDeny is the remedy of one more rule.
func addDeny(op policy.Operation, filters ...syntax.Expr) remedy {
	r := remedy{format: "add " + string(syntax.Rule(policy.Deny, op, "%s")), separator: " "}
	for _, filter := range filters {
		r.parts = append(r.parts, string(filter))
	}
	return r
}

// A group holds the mistakes of one cause. The first of them is linter.findings[index].
type group struct {
	index  int
	others []string
	remedy remedy
	listed map[string]bool
}

// report adds a finding about a string in a rule, or about all of it if about is empty.
func (l *linter) report(rule *policy.Rule, about string, f diag.Diagnostic) {
	culprit := rule.Pos
	if f.Code == placeholder {
		// The file is a template that nothing has filled in.
		culprit = diag.Position{File: rule.Pos.File}
	}
	l.blame(culprit, rule, about, f, remedy{})
}

// blame is report for a mistake that may be the doing of the rule at another place.
func (l *linter) blame(culprit diag.Position, rule *policy.Rule, about string, f diag.Diagnostic, fix remedy) {
	key, whole := findingKey{rule.Pos, f.Code, about}, findingKey{rule.Pos, f.Code, ""}
	repeated := l.seen[key]
	// Once a string has a finding, the rule as a whole gets none with that code.
	l.seen[key], l.seen[whole] = true, true
	f.Pos = l.files.locate(rule, about)
	if l.files.silences(rule.Pos, f.Code) || l.files.silences(f.Pos, f.Code) {
		return
	}
	why := cause{culprit, f.Code, f.Severity}
	g := l.groups[why]
	switch {
	case g != nil && !repeated:
		g.others = append(g.others, mention(about, f.Pos, l.findings[g.index].Pos.File))
	case g == nil && (repeated || len(l.findings) > maxFindings):
		return
	case g == nil && len(l.findings) == maxFindings:
		f.Code, f.Message = tooManyFindings, fmt.Sprintf("only the first %d findings are listed", maxFindings)
		f.Hint = "mend or silence those, and check again"
		l.add(f)
		return
	case g == nil:
		g = &group{index: len(l.findings), remedy: remedy{format: fix.format, separator: fix.separator}, listed: map[string]bool{}}
		l.groups[why] = g
		l.add(f)
	}
	for _, part := range fix.parts {
		if fix.format == g.remedy.format && !g.listed[part] {
			g.listed[part], g.remedy.parts = true, append(g.remedy.parts, part)
		}
	}
}

func (l *linter) add(f diag.Diagnostic) {
	line := l.files.line(f.Pos.File, f.Pos.Line)
	f.Excerpt = sbpl.Excerpt(line, min(f.Pos.Column-1, len(line)))
	l.findings = append(l.findings, f)
}

// mention names a further mistake, for a finding that is in the given file.
func mention(about string, pos diag.Position, file string) string {
	what := "the rule"
	if about != "" {
		what = string(syntax.String(about))
	}
	if pos.File == file {
		return fmt.Sprintf("%s (line %d)", what, pos.Line)
	}
	return fmt.Sprintf("%s (%s:%d)", what, diag.Printable(pos.File), pos.Line)
}

// describeGroups makes each finding count and name the other mistakes of its cause.
func (l *linter) describeGroups() {
	for _, g := range l.groups {
		f := &l.findings[g.index]
		f.Hint = cmp.Or(f.Hint, strings.Replace(g.remedy.format, "%s", strings.Join(g.remedy.parts, g.remedy.separator), 1))
		if len(g.others) == 0 {
			continue
		}
		f.Message += fmt.Sprintf("; likewise %d more: %s", len(g.others), strings.Join(g.others[:min(len(g.others), maxNamed)], ", "))
		if len(g.others) > maxNamed {
			f.Message += ", ..."
		}
	}
}
