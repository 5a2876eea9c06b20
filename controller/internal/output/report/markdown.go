package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

const (
	// commentBytes is below GitHub's limit of 65,536 characters, with room for the note on what
	// was cut and for a workflow's own words.
	commentBytes = 60_000
	// An entry is bounded too, so that one cannot crowd out the rest.
	entryLines = 60
	lineBytes  = 400
)

// A Comment is Markdown for a pull request. All text that comes from users is in indented code
// blocks. Unlike a fence or a code span, no character can end one, and nothing in one is markup or a mention.
type Comment struct {
	text strings.Builder
	// cut says what there was no room for.
	cut []string
}

// NewComment starts a comment with a command's verdict, its operands and its error.
func NewComment(command string, operands []string, result envelope.Result) *Comment {
	c := &Comment{}
	verdict := "passed"
	if !result.OK {
		verdict = "failed"
	}
	c.paragraph(fmt.Sprintf("### Sandwitness %s %s", command, verdict))
	c.text.WriteString(codeBlock(func(t *Terminal) {
		if len(operands) > 0 {
			t.line(span{plain, strings.Join(operands, " ")})
		}
		if !result.OK {
			t.indented("", string(result.Outcome)+": "+string(result.Error))
		}
	}))
	return c
}

// paragraph takes only our own words.
func (c *Comment) paragraph(markdown string) { c.text.WriteString(markdown + "\n\n") }

// section prints as many items as fit under a heading. Once one does not, the later sections get no room.
func section[T any](c *Comment, heading, noun string, items []T, view func(*Terminal, T)) {
	title := "#### " + heading + "\n\n"
	for i, item := range items {
		entry := title + codeBlock(func(t *Terminal) { view(t, item) })
		if len(c.cut) > 0 || c.text.Len()+len(entry) > commentBytes {
			c.cut = append(c.cut, fmt.Sprintf("%s under “%s”", count(len(items)-i, noun), heading))
			return
		}
		c.text.WriteString(entry)
		title = ""
	}
}

// codeBlock indents what a view prints. A Terminal has escaped every line end but its own.
func codeBlock(view func(*Terminal)) string {
	var printed, block strings.Builder
	t := NewTerminal(&printed)
	view(t)
	_ = t.Flush() // A Builder does not fail.
	text := strings.TrimRight(printed.String(), "\n")
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	if len(lines) > entryLines {
		lines = append(lines[:entryLines], "… "+count(len(lines)-entryLines, "line")+" cut")
	}
	for _, line := range lines {
		if len(line) > lineBytes {
			line = strings.ToValidUTF8(line[:lineBytes], "") + "… " + count(len(line)-lineBytes, "byte") + " cut"
		}
		block.WriteString("    " + line + "\n")
	}
	return block.String() + "\n"
}

// Write prints the comment.
func (c *Comment) Write(w io.Writer) error {
	text := c.text.String()
	if len(c.cut) > 0 {
		text += "**Cut to fit a comment:** " + strings.Join(c.cut, ", ") + ". `--format text` shows everything.\n\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
