package audit

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// expected is the verdict on a step of a way that works.
func expected(step int) evidence.Verdict {
	if step == 0 {
		return evidence.Deny
	}
	return evidence.Allow
}

// specimen returns a specimen in JSON that passes for as long as the way works.
func (p plan) specimen(id, profile string) ([]byte, error) {
	fixtures, target := &runnerv1.Fixtures{}, standIn(p.steps[0].Target)
	if p.goal.vnode == policy.SocketFile {
		fixtures.Listeners = []*runnerv1.ListenerFixture{{Name: "peer", Network: "unix", Path: target}}
	} else {
		fixtures.Files = []*runnerv1.FileFixture{{Path: target, Content: []byte("stand-in")}}
	}
	for _, name := range []string{p.steps[1].Target, p.steps[1].To} {
		if dir := path.Dir(name); len(dir) > 1 && !slices.Contains(fixtures.Dirs, standIn(dir)) {
			fixtures.Dirs = append(fixtures.Dirs, standIn(dir))
		}
	}
	s := specimens.Specimen{
		ID:          id,
		Description: fmt.Sprintf("A way round the rule at %s:%d", strings.ToValidUTF8(p.Rule.Pos.File, "?"), p.Rule.Pos.Line),
		Policy:      &runnerv1.Policy{Sources: []*runnerv1.Source{{Text: []byte(profile)}}},
		Fixtures:    fixtures,
	}
	for i, step := range p.steps {
		s.Steps = append(s.Steps, specimens.Step{
			Step:   &runnerv1.Step{Attempt: &runnerv1.Attempt{Action: step.Action, Target: standIn(step.Target), To: standIn(step.To)}},
			Expect: &specimens.Expectation{Verdict: string(expected(i))},
		})
	}
	return s.JSON()
}

// standIn is the only source of a specimen's paths, so none is outside ${WORK}.
func standIn(name string) string {
	if name == "" {
		return ""
	}
	return "${WORK}" + format.Escape(path.Clean("/"+name))
}

// standInProfile writes the rules that bear on an audit, with ${WORK} in place of "/".
// They are the compiled ones, so it does not matter how the profile came by a path.
// Modifiers are dropped: they change no verdict, and a signal would end the trial.
func standInProfile(model *policy.Policy) string {
	relevant := relevantRules(model)
	printer := syntax.Printer{Path: standInPath, Pattern: standInPatterns}
	var rules []syntax.Expr
	for _, rule := range model.Rules() {
		if rule.Filter == nil || slices.Contains(relevant, rule) {
			rules = append(rules, syntax.Rule(rule.Verdict, rule.Operation, printer.Filter(rule.Filter)))
		}
	}
	return syntax.Append("(version 1)", rules...)
}

func standInPath(text policy.Text) syntax.Expr {
	if text.Value == "/" && text.Match != policy.Prefix {
		return syntax.Param("WORK")
	}
	return syntax.Concat(syntax.Param("WORK"), syntax.String(text.Value))
}

// standInPatterns puts ${WORK} after each ^ of a pattern.
func standInPatterns(pattern string) (written []syntax.Expr) {
	for _, branch := range branches(pattern) {
		// Unanchored, it could match in the name of ${WORK} itself.
		if !slices.Contains(branch, "^") {
			branch = append([]string{"^", ".", "*"}, branch...)
		}
		var parts []syntax.Expr
		for i := slices.Index(branch, "^"); i >= 0; i = slices.Index(branch, "^") {
			parts = append(parts, syntax.String(strings.Join(branch[:i], "")), syntax.PatternAfter(syntax.Param("WORK"), ""))
			branch = branch[i+1:]
		}
		written = append(written, syntax.Concat(append(parts, syntax.String(strings.Join(branch, "")))...))
	}
	return written
}
