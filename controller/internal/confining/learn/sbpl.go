package learn

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

const preamble = `(version 1)
(deny default)
(import "system.sb")
`

func importOf(part string) syntax.Expr {
	return syntax.Form("import", syntax.String(sbpl.BuiltinPrefix+"common/"+part))
}

func compile(name, text string, places Places) (*policy.Policy, error) {
	compiled, err := load.Compile(load.Text(name, text), format.Environment{Fallbacks: places})
	if err != nil {
		return nil, err
	}
	return compiled.Model, nil
}

// SBPL writes a profile that allows the run. If old is not empty, the result is
// that profile with rules added: none of its text changes, and what it denies stays denied.
func (r *Run) SBPL(name string, old []byte, places Places) ([]byte, error) {
	text, err := sbpl.Decode(sbpl.Source{Name: name, Text: old})
	if err != nil {
		return nil, err
	}
	f, err := r.folding(places)
	if err != nil {
		return nil, err
	}
	var wanted []access
	if text == "" {
		text, wanted, err = f.newProfile(name)
	} else {
		text, wanted, err = f.merge(name, text)
	}
	if err != nil {
		return nil, err
	}
	return []byte(text), r.check(name, text, wanted, places)
}

// newProfile also returns the accesses that the profile is meant to allow.
func (f *folding) newProfile(name string) (text string, wanted []access, err error) {
	text = syntax.Append(f.run.header(f.Places)+preamble, importOf("learned"))
	base, err := compile(name, text, f.Places)
	if err != nil {
		return "", nil, err
	}
	guardText := f.run.guard()
	guard, err := denials(guardText, f.Places)
	if err != nil {
		return "", nil, err
	}
	peers, rest := f.run.splitByHostList(base)
	var plain, guarded []access
	for _, a := range rest {
		// A denial with no line is the system's own, as of a set-id bit, and gets no exception.
		if decision := guard.Decide(a.operation, &a.subject); decision.Verdict != policy.Allow && decision.Rule.Pos.Line != 0 {
			guarded = append(guarded, a)
		} else if !a.isAllowedBy(base) {
			plain = append(plain, a)
		}
	}
	list, listed := f.run.hostList(peers, base, nil)
	text += f.body(plain) + list + guardText + f.exceptions(guarded, guard)
	return text, slices.Concat(plain, guarded, listed), nil
}

func (a access) isAllowedBy(model *policy.Policy) bool {
	return model.Decide(a.operation, &a.subject).Verdict == policy.Allow
}

func (r *Run) check(name, text string, wanted []access, places Places) error {
	learned, err := compile(name, text, places)
	if err != nil {
		return err
	}
	for _, a := range wanted {
		if !a.isAllowedBy(learned) {
			r.note("the profile lacks %s", a)
		}
	}
	for _, a := range r.denied {
		if a.isAllowedBy(learned) {
			r.note("the profile allows %s %q all the same; copy your deny into it to keep that shut", a.operation, a.subject.Path)
		}
	}
	return nil
}

// header starts a new profile. Buckle Up's first line cannot quote, so odd characters are left out of it.
func (r *Run) header(places Places) string {
	if r.Program == "" {
		return syntax.Append("", syntax.Comment(advice))
	}
	unsafe := regexp.MustCompile(`[^\w./+-]`)
	short, location := unsafe.ReplaceAllString(path.Base(r.Program), "_"), r.Program
	if param, _ := places.split(location); param != "" || unsafe.MatchString(location) || places.namesUser(location) {
		location = ""
	}
	return syntax.Append(fmt.Sprintf(";:buckleup:0.1:%s:%[1]s (learned):%s:", short, location), syntax.Comment(advice))
}

func (r *Run) touches(name string) bool {
	return slices.ContainsFunc(r.accesses, func(a access) bool { return policy.Within(a.subject.Path, name) })
}

// body writes a rule for each purpose, and then those for the accesses that have none.
func (f *folding) body(accesses []access) string {
	var named, rest []access
	for _, a := range accesses {
		if purposeOf(a) != nil && !a.isNumbered() {
			named = append(named, a)
		} else {
			rest = append(rest, a)
		}
	}
	grants := f.fold(named)
	var lines []syntax.Expr
	for _, p := range purposes {
		if len(grants[p]) > 0 {
			lines = slices.Concat(lines, []syntax.Expr{"", syntax.Comment(p.title)}, f.rule(p, grants[p]))
		}
	}
	if others := f.otherRules(rest); others != nil {
		lines = slices.Concat(lines, []syntax.Expr{"", syntax.Comment(`Processes, devices and the network (where "*" is every host)`)}, others)
	}
	return syntax.Append("", lines...)
}

// rule writes the rule for a purpose, after a comment on each grant that also opens private files.
func (f *folding) rule(p *purpose, grants []grant, moreOperations ...syntax.Expr) (lines []syntax.Expr) {
	var filters []syntax.Expr
	for _, g := range grants {
		for _, filter := range f.filters(g, p.operation) {
			filters = appendNew(filters, filter)
		}
	}
	for _, warning := range f.announce(p.verb, grants, f.needs(p)) {
		lines = append(lines, syntax.Comment(warning))
	}
	return append(lines, syntax.Wrap(syntax.Rule(policy.Allow, p.operation, append(moreOperations, filters...)...)))
}
