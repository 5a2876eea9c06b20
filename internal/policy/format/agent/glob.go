package agent

import (
	"path"
	"strings"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// IsGlob reports whether a path has a wildcard or a bracket.
func IsGlob(written string) bool { return strings.ContainsAny(written, "*?[]") }

// SplitGlob returns the folder in which a pattern's first wildcard stands, and the pattern from there.
func SplitGlob(folder, pattern string) (start, wild string) {
	pattern = path.Clean(pattern)
	plain := pattern
	if i := strings.IndexAny(pattern, "*?[]"); i >= 0 {
		plain = pattern[:i]
	}
	cut := strings.LastIndexByte(plain, '/') + 1
	return path.Join(folder, pattern[:cut]), pattern[cut:]
}

// Sample returns a name that a glob most likely matches.
func Sample(glob string) string {
	var name strings.Builder
	for glob = strings.ReplaceAll(glob, "**/", ""); glob != ""; {
		_, length := setOrByte(glob)
		switch {
		case length > 1:
			name.WriteRune([]rune(glob[1:length])[0])
		case glob[0] == '*' || glob[0] == '?':
			name.WriteByte('x')
		default:
			name.WriteByte(glob[0])
		}
		glob = glob[length:]
	}
	return name.String()
}

func quote(text string) string { return syntax.QuoteRegex(text) }

// globRegex translates a glob: * and ? stop at a slash, ** does not, and [a-z] is a set.
func globRegex(glob string) string {
	var out strings.Builder
	for glob != "" {
		afterStars := strings.TrimLeft(glob, "*")
		switch stars := len(glob) - len(afterStars); {
		case stars > 1 && strings.HasPrefix(afterStars, "/"):
			out.WriteString("(.*/)?")
			glob = afterStars[1:]
		case stars > 1:
			out.WriteString(".*")
			glob = afterStars
		case stars == 1:
			out.WriteString("[^/]*")
			glob = afterStars
		case glob[0] == '?':
			out.WriteString("[^/]")
			glob = glob[1:]
		default:
			regex, length := setOrByte(glob)
			out.WriteString(regex)
			glob = glob[length:]
		}
	}
	return out.String()
}

// setOrByte translates the set that a glob starts with, or else its first byte.
func setOrByte(glob string) (regex string, length int) {
	if glob[0] == '[' {
		members, _, closed := strings.Cut(glob[1:min(len(glob), longestSet)], "]")
		if set := setRegex(members); closed && set != "" {
			return set, len(members) + len("[]")
		}
	}
	return quote(glob[:1]), 1
}

// longestSet keeps the work linear in a glob full of brackets.
const longestSet = 256

// setRegex translates what is between brackets, or returns "" if that is no set. It writes
// alternatives, because a bracket in a Seatbelt regex holds bytes and has no sure way to quote one.
func setRegex(members string) string {
	var choices []string
	for chars := []rune(members); len(chars) > 0; chars = chars[1:] {
		from, to := chars[0], chars[0]
		if len(chars) > 2 && chars[1] == '-' {
			to, chars = chars[2], chars[2:]
		}
		switch {
		case to < from:
			return ""
		case from < to && isPlain(from) && isPlain(to):
			choices = append(choices, "["+string(from)+"-"+string(to)+"]")
		case to-from > longestSet:
			choices = append(choices, "[^/]+")
		default:
			for c := from; c <= to; c++ {
				choices = append(choices, quote(string(c)))
			}
		}
	}
	if choices == nil {
		return ""
	}
	return "(" + strings.Join(choices, "|") + ")"
}

func isPlain(c rune) bool {
	return c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c))
}
