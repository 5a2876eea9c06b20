package audit

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/variables"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

type specimen struct {
	ID          string `json:"specimen_id"`
	Description string `json:"description"`
	Policy      struct {
		Source string `json:"source"`
	} `json:"policy"`
	Fixtures struct {
		Dirs      []string            `json:"dirs,omitempty"`
		Files     map[string]string   `json:"files,omitempty"`
		Listeners map[string]listener `json:"listeners,omitempty"`
	} `json:"fixtures"`
	Plan []probe `json:"probe_plan"`
}

type listener struct {
	Network string `json:"network"`
	Path    string `json:"path"`
}

type probe struct {
	Attempt Step             `json:"attempt"`
	Expect  evidence.Verdict `json:"expect"`
}

// expected is the verdict on a step of a way that works.
func expected(step int) evidence.Verdict {
	if step == 0 {
		return evidence.Deny
	}
	return evidence.Allow
}

// specimen passes for as long as the way works.
func (p plan) specimen(id, profile string) *specimen {
	s := &specimen{ID: id, Description: fmt.Sprintf("A way round the deny at %s:%d", p.rule.Pos.File, p.rule.Pos.Line)}
	s.Policy.Source = profile
	target := standIn(p.steps[0].Target)
	if p.goal.vnode == policy.SocketFile {
		s.Fixtures.Listeners = map[string]listener{"peer": {Network: "unix", Path: target}}
	} else {
		s.Fixtures.Files = map[string]string{target: "stand-in"}
	}
	for _, name := range []string{p.steps[1].Target, p.steps[1].To} {
		if dir := path.Dir(name); len(dir) > 1 && !slices.Contains(s.Fixtures.Dirs, standIn(dir)) {
			s.Fixtures.Dirs = append(s.Fixtures.Dirs, standIn(dir))
		}
	}
	for i, step := range p.steps {
		s.Plan = append(s.Plan, probe{Step{Action: step.Action, Target: standIn(step.Target), To: standIn(step.To)}, expected(i)})
	}
	return s
}

// standIn is the only source of a specimen's paths, so none is outside ${WORK}.
func standIn(name string) string {
	if name == "" {
		return ""
	}
	return "${WORK}" + variables.Escape(path.Clean("/"+name))
}

// standInProfile writes the rules that bear on an audit, with ${WORK} in place of "/".
// They are the compiled ones, so it does not matter how the profile came by a path.
// Modifiers are dropped: they change no verdict, and a signal would end the trial.
func standInProfile(model *policy.Policy) string {
	relevant := relevantRules(model)
	lines := []string{"(version 1)"}
	for _, rule := range model.Rules() {
		switch {
		case rule.Filter == nil:
			lines = append(lines, fmt.Sprintf("(%s %s)", rule.Verdict, rule.Operation))
		case slices.Contains(relevant, rule):
			lines = append(lines, fmt.Sprintf("(%s %s %s)", rule.Verdict, rule.Operation, write(rule.Filter, inWork{})))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// inWork is the [speller] that moves paths under ${WORK}.
type inWork struct{}

func (inWork) path(text policy.Text) string {
	if text.Value == "/" && text.Match != policy.Prefix {
		return `(param "WORK")`
	}
	return `(string-append (param "WORK") ` + sbpl.Quote(text.Value) + ")"
}

func (inWork) regex(pattern string) string {
	const start = `"^" (regex-quote (param "WORK"))`
	var written []string
	for _, branch := range branches(pattern) {
		// Unanchored, it could match in the name of ${WORK} itself.
		if !slices.Contains(branch, "^") {
			branch = append([]string{"^", ".", "*"}, branch...)
		}
		var parts []string
		for i := slices.Index(branch, "^"); i >= 0; i = slices.Index(branch, "^") {
			parts = append(parts, sbpl.Quote(strings.Join(branch[:i], "")), start)
			branch = branch[i+1:]
		}
		parts = append(parts, sbpl.Quote(strings.Join(branch, "")))
		written = append(written, "(string-append "+strings.TrimPrefix(strings.Join(parts, " "), `"" `)+")")
	}
	return strings.Join(written, " ")
}
