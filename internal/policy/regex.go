package policy

import (
	"fmt"
	"strings"
	"sync"
)

// A Regex searches a path or a name for a pattern in Seatbelt's dialect. It
// works on bytes, and a dot matches a newline too.
type Regex struct {
	// Key is as in Text. Neither field may be changed.
	Key, Pattern string

	// prefix is text that every match starts with. It spares compiling most of a
	// profile's patterns, and bounds those that cannot be evaluated.
	prefix string
	// infix is text that every match holds. It is empty if none is known.
	infix string
	never bool
	// doubt says why the pattern cannot be evaluated.
	doubt string

	exact, folded lazyAutomaton
}

type lazyAutomaton struct {
	once sync.Once
	// automaton stays nil if the pattern is beyond the limits of regexp/syntax.
	automaton *automaton
}

// NewRegex checks a pattern, and fails only if macOS would refuse it. Compiling
// waits until a subject needs it.
func NewRegex(key, pattern string) (*Regex, error) {
	scan := regexScanner{pattern: pattern}
	if err := scan.run(); err != nil {
		return nil, err
	}
	r := &Regex{Key: key, Pattern: pattern, prefix: string(scan.prefix), never: scan.never}
	if scan.doubt == "" && !scan.hasBranches {
		r.infix = scan.infix
	}
	if scan.doubt != "" && !scan.never {
		r.doubt = fmt.Sprintf("it is not known what macOS makes of %s in a regex", scan.doubt)
	}
	return r, nil
}

// NeverMatches reports whether the pattern has a (?:...) group, or cannot match without a counted
// repeat such as {2}. macOS compiles such a pattern and then matches nothing with it.
func (r *Regex) NeverMatches() bool { return r.never }

// Doubt says why the pattern cannot be evaluated. It is empty if it can.
func (r *Regex) Doubt() string { return r.doubt }

func (r *Regex) compiled(fold bool) *automaton {
	lazy := &r.exact
	if fold {
		lazy = &r.folded
	}
	lazy.once.Do(func() { lazy.automaton = automatonFor(r.Pattern, fold) })
	return lazy.automaton
}

func compileRegex(pattern string, fold bool) *automaton {
	scan := regexScanner{pattern: pattern, out: &strings.Builder{}}
	if scan.run() != nil {
		return nil
	}
	return newAutomaton(scan.out.String(), fold)
}

func (r *Regex) match(s *Subject, fold bool) (truth, string) {
	text, ok := s.text(r.Key)
	if !ok || r.never {
		return no, ""
	}
	if fold = fold && r.Key == PathKey; fold && !isASCII(text) {
		return inEveryForm(text, func(form string) (truth, string) { return r.matchText(form, true) })
	}
	return r.matchText(text, fold)
}

func (r *Regex) matchText(text string, fold bool) (truth, string) {
	if _, ok := cutPrefix(text, r.prefix, fold); !ok {
		return no, ""
	}
	if r.doubt != "" {
		return maybe, r.doubt
	}
	exact, either := r.compiled(false), r.compiled(fold)
	if exact == nil || either == nil {
		return maybe, "the regex is too large or too deeply nested to evaluate"
	}
	if !fold && !strings.Contains(text, r.infix) { // much quicker than running the automaton
		return no, ""
	}
	matched := exact.run(text).matchesAtEnd
	if fold && either.run(text).matchesAtEnd != matched {
		return maybe, "the verdict turns on letter case alone, and it is not known whether macOS ignores case in a regex"
	}
	return truthOf(matched), ""
}
