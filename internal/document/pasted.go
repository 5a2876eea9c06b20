package document

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// Text pasted from a web page or a word processor may have curly quotes and no-break
// spaces. YAML reads them as ordinary letters, so a path would silently name another file.

func isCurlyQuote(r rune) bool { return strings.ContainsRune("“”„‘’", r) }

// isInvisible holds for the no-break and other wide spaces, and those of no width.
func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && unicode.Is(unicode.Zs, r) || r == '\u200b' || r == '\ufeff'
}

// lookAlike returns the fault for a character that stands where syntax belongs, or nil.
func lookAlike(at Position, r rune) *diag.Diagnostic {
	switch {
	case isCurlyQuote(r):
		return at.Fault(fmt.Sprintf("smart quote %c (%[1]U) where a plain quote belongs", r),
			`replace each curly quote with ", or put plain quotes around text that is meant to have them`)
	case isInvisible(r):
		return at.Fault(fmt.Sprintf("invisible character %U", r),
			"replace it with a plain space, or put plain quotes around text that is meant to have it")
	}
	return nil
}

// checkUnquoted refuses a bare scalar that is in curly quotes, or that starts or ends
// with an invisible character.
func checkUnquoted(scalar *yaml.Node) *diag.Diagnostic {
	if scalar.Style != 0 {
		return nil
	}
	at := yamlPosition(scalar)
	first, _ := utf8.DecodeRuneInString(scalar.Value)
	last, _ := utf8.DecodeLastRuneInString(scalar.Value)
	switch {
	case isInvisible(first), isCurlyQuote(first) && isCurlyQuote(last):
		return lookAlike(at, first)
	case isInvisible(last):
		fault := lookAlike(at, last)
		fault.Message += " at the end of " + diag.Quote(scalar.Value)
		return fault
	}
	return nil
}

// misplacedNoBreakSpace finds a no-break space in an indent or after a key. It is used only
// to explain a syntax error, because inside a block of text such a line is valid.
func misplacedNoBreakSpace(text []byte) *diag.Diagnostic {
	const noBreak = '\u00a0'
	found := regexp.MustCompile(`(?m)^[ -]*(?:[^\s#"']+:)?\x{a0}`).FindIndex(text)
	if found == nil {
		return nil
	}
	return lookAlike(positionAt(text, found[1]-utf8.RuneLen(noBreak)), noBreak)
}
