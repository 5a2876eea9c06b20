package lint

import (
	"cmp"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// meanRegex notes that a pattern was meant. Of one that does not compile, only its start is plain.
func (f *flaw) meanRegex(pattern string) {
	f.hint = cmp.Or(f.hint, "write "+string(syntax.Form("regex", syntax.Pattern(pattern))))
	if regex, err := policy.NewRegex(policy.PathKey, pattern); err == nil {
		f.meant = regex
		return
	}
	head, _ := cutHead(strings.TrimPrefix(pattern, "^"))
	f.meant, f.hint = policy.Text{Key: policy.PathKey, Match: policy.Prefix, Value: head}, `use (regex #"^...$")`
}

// quote writes a mended path as a pattern.
func quote(mended string) string { return strings.ReplaceAll(syntax.QuoteRegex(mended), anyText, ".*") }

// ending is what ends a pattern that matches as a literal, a prefix or a subpath does.
func ending(match policy.Match) string {
	return [...]string{policy.Literal: "$", policy.Prefix: "", policy.Subpath: "(/|$)"}[match]
}

// The signs of a pattern. Names such as c++, [id] and x (1) have none.
const (
	regexSign = `^\^|\[\^|[.\])]\+|\\\.|\(.*\|.*\)|\$$`
	globSign  = `[*?]|\{[^{}]*,[^{}]*\}|\[\w-\w\]`
)

func mayHoldPattern(name string) bool { return strings.ContainsAny(name, `^*?+\|$,[`) }

// asPattern returns the regex that was meant, if a path is written as a regex or as a glob.
func (s *speller) asPattern(text policy.Text) (string, bool) {
	existing, rest := s.cutExisting(text.Value, mayHoldPattern)
	switch {
	case rest == "":
		return "", false
	case s.regexp(regexSign).MatchString(rest):
		rest = strings.TrimSuffix(strings.TrimPrefix(rest, "^"), "$")
	case s.regexp(globSign).MatchString(rest):
		rest = s.globAsRegex(rest)
	default:
		return "", false
	}
	start := "^"
	// A pattern such as *.pem is meant for every directory.
	if first, _, _ := strings.Cut(strings.TrimPrefix(text.Value, "^"), "/"); first != "" && !mayHoldPlaceholder(strings.TrimSuffix(first, "$")) {
		start = "/"
	}
	return start + syntax.QuoteRegex(existing) + rest + ending(text.Match), true
}

func (s *speller) globAsRegex(glob string) string {
	wildcards := strings.NewReplacer(`\*\*/`, "(.*/)?", `\*\*`, ".*", `\*`, "[^/]*", `\?`, "[^/]", `\[!`, "[^", `\[`, "[")
	return s.regexp(`\\\{[^{}]*,[^{}]*\}`).ReplaceAllStringFunc(wildcards.Replace(syntax.QuoteRegex(glob)), func(choice string) string {
		return "(" + strings.ReplaceAll(choice[len(`\{`):len(choice)-1], ",", "|") + ")"
	})
}

// regexFlaw examines a regex on paths.
func (s *speller) regexFlaw(regex *policy.Regex, followLast bool) *flaw {
	if regex.NeverMatches() {
		f := &flaw{code: sbpl.DoubtfulRegex, why: "has a (?:...) group, with which a regex never matches"}
		f.meanRegex(strings.ReplaceAll(regex.Pattern, "(?:", "("))
		return f
	}
	mended, f := s.mendRegex(regex.Pattern, followLast)
	if f != nil && mended != "" {
		f.meanRegex(mended)
	}
	return f
}

// mendRegex is [speller.mend] for the plain text that each of a pattern's alternatives starts with.
func (s *speller) mendRegex(pattern string, followLast bool) (mended string, first *flaw) {
	branches := alternatives(pattern)
	for i, branch := range branches {
		body, anchored := strings.CutPrefix(branch, "^")
		head, rest := cutHead(body)
		// Without an anchor, text such as \.pem or ~$ is rightly found anywhere in a path.
		if !anchored && !path.IsAbs(head) && !(mayHoldPlaceholder(head) && strings.Contains(head, "/")) {
			continue
		}
		match, endsName := policy.Prefix, rest == "" || strings.HasPrefix(rest, "(/") || strings.HasPrefix(rest, "($")
		if anchored && rest == "$" {
			match, endsName = policy.Literal, true
		}
		name, f := s.mend(head, match, followLast && endsName)
		if f == nil || !anchored && f.code == relativePath {
			continue
		}
		if name == "" {
			return "", f
		}
		if !strings.Contains(name, anyText) {
			f.hint = ""
		}
		branches[i], first = "^"+quote(name)+rest, cmp.Or(first, f)
	}
	return strings.Join(branches, "|"), first
}

// alternatives splits a pattern at each | that is in no group or brackets.
func alternatives(pattern string) (branches []string) {
	start, depth := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			i += 1 + strings.IndexByte(pattern[i+1:], ']')
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '|' && depth == 0:
			branches, start = append(branches, pattern[start:i]), i+1
		}
	}
	return append(branches, pattern[start:])
}

// cutHead splits a pattern after the plain text that it starts with. It reads the dot
// of /.ssh and all of ${HOME} as plain text, as their writer did.
func cutHead(pattern string) (head, rest string) {
	var text []byte
	for pattern != "" {
		c, size := pattern[0], 1
		next, _ := utf8.DecodeRuneInString(pattern[1:])
		switch {
		case c == '\\' && next < utf8.RuneSelf && !unicode.IsLetter(next) && !unicode.IsDigit(next):
			c, size = pattern[1], 2
		case (c == '.' || c == '$') && unicode.IsLetter(next), c == '$' && next == '{':
		case c == '{' && strings.HasSuffix(string(text), "$"):
		case strings.IndexByte(`\^$.[()|*+?{`, c) >= 0:
			return string(text), pattern
		}
		if after := pattern[size:]; after != "" && strings.IndexByte("*+?", after[0]) >= 0 {
			break
		}
		text, pattern = append(text, c), pattern[size:]
	}
	return string(text), pattern
}
