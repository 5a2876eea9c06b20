package load

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// CheckFolding refuses a specimen, or a policy in a file of its own, in whose profile a comment swallows a rule.
func CheckFolding(d *document.Decoder, root *document.Node) {
	for _, section := range append(Sections(root), root) {
		if name := section.Get("format"); name.Unset() || name.Text == format.SBPL {
			refuseSwallowedRules(d, section)
		}
	}
}

// refuseSwallowedRules looks for a comment that runs on over the next rule, as YAML has joined their lines
// or has taken a # in the profile for a comment of its own.
func refuseSwallowedRules(d *document.Decoder, section *document.Node) {
	for _, key := range []string{"source", "sbpl_source"} {
		source := section.Get(key)
		if source == nil {
			continue
		}
		if lost := lostToComment(source.Text, d.CommentsAfter(source)); lost != "" {
			d.Fail(source.Position,
				fmt.Sprintf("a # after a space starts a YAML comment, so %s ends there and the comment swallows %s", key, diag.Quote(lost)),
				fmt.Sprintf(`write "%s: |", and the profile on the lines below it`, key))
		}
		if !strings.Contains(source.Text, ";") {
			continue
		}
		if line := swallowedLine(source.Text, d.Unfolded(source)); line != "" {
			d.Fail(source.Position,
				fmt.Sprintf("YAML folds the lines of %s into one, so a ; comment swallows %s", key, diag.Quote(line)),
				fmt.Sprintf(`write "%s: |", which keeps the line breaks`, key))
		}
	}
}

// lostToComment returns the part of a profile that is in the YAML comments after it, if any.
func lostToComment(profile string, comments []string) string {
	for i, comment := range comments {
		// The comment finishes a form, as with (regex #"...") or (literal "/a #b").
		if i == 0 && strings.Contains(comment, ")") && syntax.Unclosed(profile) {
			return comment
		}
		if !strings.HasPrefix(comment, "#|") {
			continue
		}
		for _, form := range syntax.Forms(comment) {
			if strings.HasPrefix(string(form), "(") {
				return string(form)
			}
		}
	}
	return ""
}

// swallowedLine returns the first line of the unfolded profile that is code, and is inside a comment of the folded one.
func swallowedLine(folded, unfolded string) string {
	if folded == unfolded {
		return ""
	}
	comments, end := syntax.Comments(folded), 0
	for line := range strings.Lines(unfolded) {
		text := strings.TrimSpace(line)
		start := end + max(0, strings.Index(folded[end:], text))
		end = min(start+len(text), len(folded))
		for len(comments) > 0 && comments[0][1] <= start {
			comments = comments[1:]
		}
		if len(comments) > 0 && comments[0][0] < start && isCode(line, folded) {
			return text
		}
	}
	return ""
}

// isCode tells a line of a profile from the rest of a long comment, which a program that writes YAML may have wrapped.
func isCode(line, profile string) bool {
	first := line[:strings.IndexAny(line+" ", " \t\n")]
	head, isForm := strings.CutPrefix(strings.TrimRight(first, ")"), "(")
	if !isForm {
		_, isOperation := sbpl.Operation(head)
		return isOperation && strings.ContainsAny(head, "-*") || strings.HasPrefix(first, `"/`) || strings.HasPrefix(first, `#"`) || strings.HasPrefix(first, ")")
	}
	// Prose in parentheses has only words, and does not start with one that the profile calls.
	isProse := !strings.ContainsFunc(strings.TrimSpace(line)[1:], func(c rune) bool { return !unicode.IsLetter(c) && !strings.ContainsRune(" .,')", c) })
	return !isProse || head == "allow" || head == "deny" || head == "version" || strings.Count(profile, "("+head) > 1
}
