package learn

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

const (
	preamble = `(version 1)
(deny default)
(import "system.sb")
`
	definitions = `(define (home path) (string-append (param "HOME") path))
(define (cwd path) (string-append (param "CWD") path))
(define (tmpdir path) (string-append (param "TMPDIR") path))
`
	userDefinition = `(define (user) ; the last part of HOME
  (let scan ((name "") (rest (reverse (string->list (home "")))))
    (if (equal? (car rest) #\/) name (scan (string-append (string (car rest)) name) (cdr rest)))))
`
	guardTitle = "\n; Credentials stay shut, wherever it is started\n"
)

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
	var limits *policy.Policy
	if text == "" {
		text = r.header(places) + preamble + definitions + r.guard(places)
	} else if limits, err = compile(name, text+"\n(allow default)", places); err != nil {
		return nil, err
	}
	base, err := compile(name, text, places)
	if err != nil {
		return nil, err
	}
	peers, rest := r.splitByHostList(base)
	var wanted []access
	for _, a := range rest {
		switch {
		case base.Decide(a.operation, &a.subject).Verdict == policy.Allow:
		case limits != nil && limits.Decide(a.operation, &a.subject).Verdict != policy.Allow:
			r.note("left out %s, which line %d denies", a, limits.Decide(a.operation, &a.subject).Rule.Pos.Line)
		default:
			wanted = append(wanted, a)
		}
	}
	list, listed := r.hostList(peers, base, limits)
	rules := r.body(wanted, places, limits) + list
	if strings.Contains(rules, " (user)") && !strings.Contains(text, userDefinition) {
		rules = userDefinition + rules
	}
	before, after, guarded := strings.Cut(text, guardTitle)
	if rules != "" && !strings.Contains(before, definitions) {
		rules = "\n" + definitions + rules
	}
	if text = before + rules; guarded {
		text += guardTitle + after
	}
	return []byte(text), r.check(name, text, append(wanted, listed...), places)
}

func (r *Run) check(name, text string, wanted []access, places Places) error {
	learned, err := compile(name, text, places)
	if err != nil {
		return err
	}
	for _, a := range wanted {
		if learned.Decide(a.operation, &a.subject).Verdict != policy.Allow {
			r.note("the profile lacks %s", a)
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

// guard denies the credentials that the run did not touch.
func (r *Run) guard(places Places) string {
	var shut []syntax.Expr
	for _, name := range credentials {
		if r.touches(places["HOME"] + "/" + name) {
			r.note("it used ~/%s, which holds credentials", name)
		} else {
			shut = append(shut, under("HOME", syntax.String("/"+name)))
		}
	}
	if len(shut) == 0 {
		return ""
	}
	return syntax.Append(guardTitle, syntax.Wrap(syntax.Rule(policy.Deny, "file-read*", "file-write*", syntax.Form("subpath", shut...))))
}

// body writes a rule for each purpose, and then those for the accesses that have none.
func (r *Run) body(accesses []access, places Places, limits *policy.Policy) string {
	grants := r.fold(accesses, places, limits)
	var lines []syntax.Expr
	for _, p := range purposes {
		var filters []syntax.Expr
		for _, g := range grants[p] {
			filters = appendNew(filters, places.filter(g, p))
		}
		if filters != nil {
			lines = append(lines, "", syntax.Comment(p.title), syntax.Wrap(syntax.Rule(policy.Allow, p.operation, filters...)))
		}
	}
	others := slices.Clone(r.rules)
	for _, a := range accesses {
		if purposeOf(a) == nil {
			others = appendNew(others, syntax.Rule(policy.Allow, a.operation, r.otherFilter(a.subject, places, grants[writing])))
		}
	}
	if others != nil {
		slices.Sort(others)
		lines = append(lines, "", syntax.Comment(`Processes, devices and the network (where "*" is every host)`))
	}
	return syntax.Append("", append(lines, others...)...)
}

// otherFilter writes the filter for a subject that is not folded. A socket or a device
// among the files that the program writes gets the grant that those have.
func (r *Run) otherFilter(subject policy.Subject, places Places, written []grant) syntax.Expr {
	if subject.Path != "" {
		g := grant{policy.Literal, subject.Path}
		if i := slices.IndexFunc(written, func(g grant) bool { return g.covers(subject.Path) }); i >= 0 {
			g = written[i]
		}
		return places.filter(g, nil)
	}
	if address, ok := subject.Filter().(policy.Address); ok && r.kernelPicked(address.Port) {
		address.Port = -1 // It will differ next time, so any port is allowed.
		return syntax.Filter(address)
	}
	return syntax.Filter(subject.Filter())
}

// kernelPicked reports whether a port is one that the program left to the kernel to choose.
func (r *Run) kernelPicked(port int) bool {
	const firstEphemeral = 32768
	boundIt := func(a access) bool { return a.subject.Socket != nil && int(a.subject.Socket.Local.Port()) == port }
	return port == 0 || port >= firstEphemeral && slices.ContainsFunc(r.accesses, boundIt)
}
