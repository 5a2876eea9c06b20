package policy

import (
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A letter such as é can be one character (composed) or a letter and an accent (decomposed).
// On macOS both spell the same file.

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// matchInAnyForm compares a Text with a path of macOS's that is not ASCII.
func (f Text) matchInAnyForm(path string) (truth, string) {
	if f.Match == Prefix {
		return inEveryForm(path, func(form string) (truth, string) { return f.matchText(form, true) })
	}
	f.Value = norm.NFD.String(f.Value)
	return f.matchText(norm.NFD.String(path), true)
}

// inEveryForm gives a test's answer if that is the same for each form of the path.
func inEveryForm(path string, test func(form string) (truth, string)) (truth, string) {
	result, why := test(path)
	for _, form := range [...]norm.Form{norm.NFC, norm.NFD} {
		if other, _ := test(form.String(path)); other != result {
			return maybe, "the verdict turns on the path's Unicode form, and it is not known which form macOS gives a prefix or a regex"
		}
	}
	return result, why
}
