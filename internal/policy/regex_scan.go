package policy

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A regexScanner reads a pattern in Seatbelt's dialect. It checks it, notes what
// cannot be evaluated and, if out is set, rewrites it for regexp/syntax.
type regexScanner struct {
	pattern string
	out     *strings.Builder

	at, depth int
	last      token
	// prefix is the literal text after a leading ^, and inPrefix whether it may grow.
	prefix   []byte
	inPrefix bool
	// literals is the current run of plain characters outside groups, and infix the longest that has ended.
	literals []byte
	infix    string
	// hasBranches is set by a | outside groups.
	hasBranches bool
	// needsCount is set by a counted repeat that is outside groups and not optional.
	needsCount bool
	never      bool
	doubt      string
}

type token uint8

const (
	branchStart token = iota
	anchor
	atom
	star
	otherRepeat
)

func (s *regexScanner) run() error {
	for s.at < len(s.pattern) {
		if err := s.step(); err != nil {
			return err
		}
	}
	s.endLiterals()
	s.never = s.never || s.needsCount && !s.hasBranches
	if s.depth > 0 {
		return errors.New(`a ( in the regex is never closed; write \( to match a parenthesis`)
	}
	return nil
}

func (s *regexScanner) step() error {
	c := s.pattern[s.at]
	s.at++
	switch c {
	case '^':
		if s.last > anchor {
			return errors.New("unexpected ^ operator in middle of expression")
		}
		s.operator("^", anchor)
		s.inPrefix = s.at == 1
	case '$':
		s.operator("$", anchor)
	case '.':
		s.operator(".", atom)
	case '|':
		if s.depth == 0 {
			s.prefix, s.hasBranches = nil, true
		}
		s.operator("|", branchStart)
	case '(':
		s.group()
	case ')':
		if s.depth == 0 {
			return errors.New(`a ) in the regex closes nothing; write \) to match a parenthesis`)
		}
		s.depth--
		s.operator(")", atom)
	case '*', '+', '?', '{':
		s.repeat(c)
	case '[':
		return s.class()
	case '\\':
		if s.at == len(s.pattern) {
			return errors.New("the regex ends in a backslash that quotes nothing")
		}
		s.literal(s.quoted())
	default:
		s.literal(c)
	}
	return nil
}

func (s *regexScanner) operator(text string, kind token) {
	s.write(text)
	s.endLiterals()
	s.last, s.inPrefix = kind, false
}

func (s *regexScanner) endLiterals() {
	if len(s.literals) > len(s.infix) {
		s.infix = string(s.literals)
	}
	s.literals = s.literals[:0]
}

func (s *regexScanner) literal(c byte) {
	if s.inPrefix {
		s.prefix = append(s.prefix, c)
	}
	if s.depth == 0 {
		s.literals = append(s.literals, c)
	}
	s.writeByte(c)
	s.last = atom
}

// quoted reads the character after a backslash.
func (s *regexScanner) quoted() byte {
	c := s.pattern[s.at]
	s.at++
	if isLetter(c) || '0' <= c && c <= '9' {
		s.unsure(`\` + string(rune(c)))
		s.inPrefix = false
	}
	return c
}

func (s *regexScanner) group() {
	s.depth++
	s.operator("(?:", branchStart)
	if s.skip("?:") {
		s.never = true
	} else if s.skip("?") {
		s.unsure("a group that starts with (?")
	}
}

func (s *regexScanner) repeat(c byte) {
	if s.inPrefix && len(s.prefix) > 0 {
		s.prefix = s.prefix[:len(s.prefix)-1]
	}
	if len(s.literals) > 0 {
		s.literals = s.literals[:len(s.literals)-1]
	}
	s.inPrefix = false
	switch {
	case c == '{':
		count, after, closed := strings.Cut(s.pattern[s.at:], "}")
		isCount := closed && count != "" && '1' <= count[0] && count[0] <= '9' && strings.Trim(count, "0123456789,") == ""
		s.needsCount = s.needsCount || isCount && s.depth == 0 && s.last == atom && strings.IndexAny(after, "*?") != 0
		s.unsure("a counted repeat such as {2,3}")
		s.last = otherRepeat
	case s.last == star:
		// Lazy or repeated again, x* accepts the same texts.
	case s.last != atom:
		s.unsure("a " + string(rune(c)) + " that follows no character or group")
	case c == '*':
		s.operator("*", star)
	default:
		s.operator(string(rune(c)), otherRepeat)
	}
}

func (s *regexScanner) class() error {
	start := s.at
	s.operator("[", atom)
	if s.skip("^") {
		s.write("^")
	}
	for first := true; s.at < len(s.pattern); first = false {
		if !first && s.skip("]") {
			s.write("]")
			return nil
		}
		low := s.member()
		if rest := s.pattern[s.at:]; len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			s.at++
			s.write("-")
			if s.member() < low {
				s.unsure("a range that runs backwards")
			}
		}
	}
	// POSIX takes a backslash in brackets for itself, which would close this class.
	if i := strings.Index(s.pattern[start:], `\]`); i >= 0 {
		s.unsure(`\] in brackets`)
		s.at = start + i + len(`\]`)
		return nil
	}
	return errors.New(`a [ in the regex is never closed; write \[ to match a bracket`)
}

// member reads one character in brackets.
func (s *regexScanner) member() byte {
	c := s.pattern[s.at]
	s.at++
	switch {
	case c == '\\' && s.at < len(s.pattern):
		c = s.quoted()
	case c == '[' && s.skip(":"):
		s.unsure("a named class such as [:alpha:]")
		if i := strings.Index(s.pattern[s.at:], ":]"); i >= 0 {
			s.at += i + len(":]")
		}
	}
	if c >= utf8.RuneSelf {
		s.unsure("a character outside ASCII in brackets")
	}
	s.writeByte(c)
	return c
}

func (s *regexScanner) skip(text string) bool {
	found := strings.HasPrefix(s.pattern[s.at:], text)
	if found {
		s.at += len(text)
	}
	return found
}

func (s *regexScanner) unsure(what string) {
	if s.doubt == "" {
		s.doubt = what
	}
}

func (s *regexScanner) write(text string) {
	if s.out != nil {
		s.out.WriteString(text)
	}
}

func (s *regexScanner) writeByte(c byte) {
	if s.out != nil {
		fmt.Fprintf(s.out, `\x{%x}`, runeOf(c))
	}
}

func isLetter(c byte) bool { return 'a' <= lower(c) && lower(c) <= 'z' }
