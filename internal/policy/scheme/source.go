package scheme

import (
	"fmt"
	"slices"
	"strings"
)

// A Source is the text of a program, in UTF-8 with LF line ends.
type Source struct {
	Name, Text string
	lineStarts []int32
}

// A Span is a stretch of a source. The zero value is nowhere.
type Span struct {
	Source     *Source
	Start, End int32
}

// Position returns the line and the column in bytes, both from 1, at which the
// span starts.
func (s Span) Position() (line, column int) {
	source := s.Source
	if source.lineStarts == nil {
		source.lineStarts = make([]int32, 0, strings.Count(source.Text, "\n")+1)
		offset := 0
		for text := range strings.SplitSeq(source.Text, "\n") {
			source.lineStarts = append(source.lineStarts, int32(offset))
			offset += len(text) + 1
		}
	}
	line, _ = slices.BinarySearch(source.lineStarts, s.Start+1)
	return line, int(s.Start-source.lineStarts[line-1]) + 1
}

// OneLine returns the span's text without comments and line breaks, cut short
// with "..." at about limit bytes.
func (s Span) OneLine(limit int) string {
	// Looking no further keeps the cost constant for a form full of comments.
	end := min(int(s.End), int(s.Start)+16*limit)
	r := reader{text: s.Source.Text[:end], offset: int(s.Start)}
	line := make([]byte, 0, min(limit, end-r.offset)+4)
	for r.offset < end && len(line) < limit {
		start := r.offset
		r.skipBlank()
		switch {
		case r.offset > start:
			if r.offset < end && r.text[r.offset] != ')' {
				line = append(line, ' ')
			}
			continue
		case r.at(`"`) || r.at(`#"`):
			r.skipString()
		case r.at(`#\`):
			r.offset = min(r.offset+3, end)
		default:
			r.offset++
		}
		line = append(line, r.text[start:r.offset]...)
	}
	if len(line) > limit || r.offset < int(s.End) {
		line = append(line[:min(len(line), limit)], "..."...)
	}
	return strings.ToValidUTF8(string(line), "")
}

// An Error is a fault in a program.
type Error struct {
	Span          Span
	Message, Hint string
	// Limit is set when the program is refused for its size or cost.
	Limit bool
	// Culprit is the value that was of the wrong type, if one was.
	Culprit Value
	// thrown is set if it comes from throw.
	thrown bool
}

func (e *Error) Error() string {
	if e.Span.Source == nil {
		return e.Message
	}
	line, column := e.Span.Position()
	return fmt.Sprintf("%s:%d:%d: %s", e.Span.Source.Name, line, column, e.Message)
}
