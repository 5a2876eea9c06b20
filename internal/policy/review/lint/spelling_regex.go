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
	if regex.NeverMatches() && !strings.Contains(regex.Pattern, "(?:") {
		return &flaw{code: sbpl.DoubtfulRegex, why: "has a count such as {2}, which does not repeat on macOS"}
	}
	if regex.NeverMatches() {
		f := &flaw{code: sbpl.DoubtfulRegex, why: "has a (?:...) group, with which a regex never matches"}
		f.meanRegex(strings.ReplaceAll(regex.Pattern, "(?:", "("))
		return f
	}
	single := undouble(regex.Pattern)
	mended, f := s.mendRegex(single, followLast)
	if f == nil && single != regex.Pattern {
		f = &flaw{code: doubledEscape, why: `matches only paths with a backslash in them, as #"..." takes \\ for one`}
	}
	if f != nil && mended != "" {
		f.meanRegex(mended)
	}
	return f
}

// undouble halves the backslashes of a pattern that was escaped as for a string, as in \\.ssh.
// It leaves one that seeks a backslash on purpose, as [\\], \\x2d and \\.* do.
func undouble(pattern string) string {
	for i := 0; i+2 < len(pattern); i++ {
		switch rest := pattern[i:]; {
		case rest[0] == '[':
			i += 1 + strings.IndexByte(rest[1:], ']')
		case rest[0] != '\\':
		case rest[1] == '\\' && strings.IndexByte(".-/ ", rest[2]) >= 0 && !strings.HasPrefix(rest[2:], ".*") && !strings.HasPrefix(rest[2:], ".+"):
			return strings.ReplaceAll(pattern, `\\`, `\`)
		default:
			i++
		}
	}
	return pattern
}

// mendRegex is [speller.mend] for the plain text that each of a pattern's alternatives starts with.
func (s *speller) mendRegex(pattern string, followLast bool) (mended string, first *flaw) {
	branches, unmatched := splitChoices(pattern)
	for i, branch := range branches {
		if spread := spreadGroup(branch); spread != "" {
			name, f := s.mendRegex(spread, followLast)
			if f != nil && name == "" {
				return "", f
			} else if f != nil {
				branches[i], first = name, cmp.Or(first, f)
			}
			continue
		}
		body, anchored := strings.CutPrefix(branch, "^")
		head, rest := cutHead(body)
		// Without an anchor, text such as \.pem or ~$ is rightly found anywhere in a path.
		if !anchored && !path.IsAbs(head) && (!mayHoldPlaceholder(head) || !strings.Contains(head, "/")) {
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
		if !strings.Contains(name, anyText) && !f.isGuess {
			f.hint = ""
		}
		branches[i], first = "^"+quote(name)+rest, cmp.Or(first, f)
	}
	return strings.Join(branches, "|") + unmatched, first
}

// spreadGroup rewrites a branch that starts with a group, such as ^(a|b)c, as ^ac|^bc.
// It returns "" for any other, and if the group may match nothing or is repeated.
func spreadGroup(branch string) string {
	// Nested groups are spread in turn, so the length bounds the work.
	const maxLength = 1024
	body := strings.TrimPrefix(branch, "^")
	if !strings.HasPrefix(body, "(") || strings.HasPrefix(body, "(?") || len(body) > maxLength {
		return ""
	}
	choices, rest := splitChoices(body[1:])
	if rest == "" || strings.IndexAny(rest[1:], "*+?{") == 0 {
		return ""
	}
	for i, choice := range choices {
		if strings.Trim(choice, "^$") == "" {
			return ""
		}
		if body != branch {
			choice = "^" + strings.TrimPrefix(choice, "^")
		}
		choices[i] = choice + rest[1:]
	}
	return strings.Join(choices, "|")
}

// splitChoices splits a pattern at each | that is in no group or brackets. It stops at a ) that
// closes nothing, with which the rest starts.
func splitChoices(pattern string) (branches []string, rest string) {
	start, depth := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			i += 1 + strings.IndexByte(pattern[i+1:], ']')
		case c == '(':
			depth++
		case c == ')' && depth == 0:
			return append(branches, pattern[start:i]), pattern[i:]
		case c == ')':
			depth--
		case c == '|' && depth == 0:
			branches, start = append(branches, pattern[start:i]), i+1
		}
	}
	return append(branches, pattern[start:]), ""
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
