package sbpl

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote returns an SBPL string literal that reads back as s.
func Quote(s string) string {
	return `"` + printable(strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`)) + `"`
}

// RegexQuote returns a pattern that matches s, as SBPL's regex-quote does.
func RegexQuote(s string) string {
	quoted := make([]byte, 0, len(s)+8)
	for i := range len(s) {
		if strings.IndexByte(`^.[$()|*+?{\`, s[i]) >= 0 {
			quoted = append(quoted, '\\')
		}
		quoted = append(quoted, s[i])
	}
	return string(quoted)
}

func unprintable(c rune) bool { return c == utf8.RuneError || !unicode.IsPrint(c) }

// printable writes as \xHH each byte that a terminal might act on.
func printable(s string) string {
	if !strings.ContainsFunc(s, unprintable) {
		return s
	}
	var b strings.Builder
	for s != "" {
		c, size := utf8.DecodeRuneInString(s)
		for i := range size {
			if unprintable(c) {
				fmt.Fprintf(&b, `\x%02x`, s[i])
			} else {
				b.WriteByte(s[i])
			}
		}
		s = s[size:]
	}
	return b.String()
}
