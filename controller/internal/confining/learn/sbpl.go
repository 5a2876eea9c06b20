package learn

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

const (
	lineWidth = 130
	preamble  = `(version 1)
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
	profile, err := sbpl.Compile([]sbpl.Source{{Name: name, Text: []byte(text)}},
		sbpl.Options{Fallbacks: places, OS: host.OS(), Import: host.Importer(nil)})
	if err != nil {
		return nil, err
	}
	return profile.Policy, nil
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
	var wanted []access
	for _, a := range r.accesses {
		switch {
		case base.Decide(a.operation, &a.subject).Verdict == policy.Allow:
		case limits != nil && limits.Decide(a.operation, &a.subject).Verdict != policy.Allow:
			r.note("left out %s, which line %d denies", a, limits.Decide(a.operation, &a.subject).Rule.Pos.Line)
		default:
			wanted = append(wanted, a)
		}
	}
	rules := r.body(wanted, places, limits)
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
	return []byte(text), r.check(name, text, wanted, places)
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

// header is Buckle Up's first line, which has no way to quote.
func (r *Run) header(places Places) string {
	const advice = "; Learned from what a program did. Read it before you rely on it.\n"
	if r.Program == "" {
		return advice
	}
	unsafe := regexp.MustCompile(`[^\w./+-]`)
	short, location := unsafe.ReplaceAllString(path.Base(r.Program), "_"), r.Program
	if param, _ := places.split(location); param != "" || unsafe.MatchString(location) || len(places.splitAtUser(location)) > 1 {
		location = ""
	}
	return fmt.Sprintf(";:buckleup:0.1:%s:%[1]s (learned):%s:\n%s", short, location, advice)
}

func (r *Run) touches(name string) bool {
	return slices.ContainsFunc(r.accesses, func(a access) bool { return policy.Within(a.subject.Path, name) })
}

func (r *Run) guard(places Places) string {
	var shut []string
	for _, name := range credentials {
		if r.touches(places["HOME"] + "/" + name) {
			r.note("it used ~/%s, which holds credentials", name)
		} else {
			shut = append(shut, "(home "+sbpl.Quote("/"+name)+")")
		}
	}
	if len(shut) == 0 {
		return ""
	}
	return guardTitle + wrap("(deny file-read* file-write* (subpath", shut, "))")
}

func wrap(head string, words []string, tail string) string {
	lines := []string{head}
	for _, word := range words {
		if len(lines[len(lines)-1])+len(word) >= lineWidth {
			lines = append(lines, " ")
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n") + tail + "\n"
}

func (r *Run) body(accesses []access, places Places, limits *policy.Policy) string {
	grants := r.fold(accesses, places, limits)
	var text strings.Builder
	for _, p := range purposes {
		var filters []string
		for _, g := range grants[p] {
			filters = appendNew(filters, places.filter(g, p))
		}
		if filters != nil {
			text.WriteString("\n; " + p.title + "\n" + wrap("(allow "+p.operation, filters, ")"))
		}
	}
	others := slices.Clone(r.rules)
	for _, a := range accesses {
		if purposeOf(a) == nil {
			others = appendNew(others, r.otherRule(a, places, grants[writing]))
		}
	}
	if others != nil {
		slices.Sort(others)
		text.WriteString("\n; Processes, devices and the network (where \"*\" is every host: SBPL cannot name one)\n" + strings.Join(others, "\n") + "\n")
	}
	return text.String()
}

func (r *Run) otherRule(a access, places Places, written []grant) string {
	if name := a.subject.Path; name != "" {
		g := grant{policy.Literal, name}
		if i := slices.IndexFunc(written, func(g grant) bool { return g.covers(name) }); i >= 0 {
			g = written[i]
		}
		return fmt.Sprintf("(allow %s %s)", a.operation, places.filter(g, nil))
	}
	// A port that the kernel picked will differ next time.
	const firstEphemeral = 32768
	if s := a.subject.Socket; s != nil {
		port := cmp.Or(s.Remote, s.Local).Port()
		isOwn := slices.ContainsFunc(r.accesses, func(b access) bool { return b.subject.Socket != nil && b.subject.Socket.Local.Port() == port })
		if port == 0 || port >= firstEphemeral && isOwn {
			return strings.Replace(a.String(), fmt.Sprintf(`:%d"`, port), `:*"`, 1)
		}
	}
	return a.String()
}
