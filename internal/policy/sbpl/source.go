package sbpl

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// MaxSource bounds the bytes of a profile, with all its fragments and imports.
const MaxSource = 4 << 20

func (c *compilation) decode(source Source) (*scheme.Source, *scheme.Error) {
	decoded := &scheme.Source{Name: source.Name}
	start := scheme.Span{Source: decoded}
	if c.size += len(source.Text); c.size > MaxSource {
		message := fmt.Sprintf("the policy source exceeds the limit of %d MiB", MaxSource>>20)
		return nil, &scheme.Error{Span: start, Message: message, Hint: "replace long lists of literals with subpaths", Limit: true}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), source.Text)
	if err != nil {
		return nil, &scheme.Error{Span: start, Message: "cannot decode the text: " + err.Error(), Hint: "save the file as UTF-8"}
	}
	decoded.Text = strings.ReplaceAll(string(text), "\r\n", "\n")
	if at := loneReturn(decoded.Text); at >= 0 {
		start.Start = int32(at)
		return nil, &scheme.Error{Span: start, Message: "a line ends with a carriage return alone", Hint: "save the file with LF or CRLF line ends"}
	}
	return decoded, nil
}

// loneReturn finds a carriage return with more text after it on its line, or gives -1.
// An editor shows a new line there, but a comment would run on and swallow the rule.
func loneReturn(text string) int {
	offset := 0
	for line := range strings.Lines(text) {
		if at := strings.IndexByte(line, '\r'); at >= 0 && strings.TrimSpace(line[at:]) != "" {
			return offset + at
		}
		offset += len(line)
	}
	return -1
}

// Decode returns a source as it is evaluated: in UTF-8, with no byte order mark
// and with LF line ends.
func Decode(source Source) (string, error) {
	decoded, failure := new(compilation).decode(source)
	if failure != nil {
		return "", diagnose(failure)
	}
	return decoded.Text, nil
}

// refuseWrapped names the cause for a file that is meant for a C++ #include,
// as some of Nix's are.
func refuseWrapped(source *scheme.Source) {
	text := strings.TrimLeft(source.Text, " \t\n")
	if !strings.HasPrefix(text, `R"`) {
		return
	}
	panic(&scheme.Error{
		Span:    scheme.Span{Source: source, Start: int32(len(source.Text) - len(text))},
		Message: `unbound variable R: the profile is wrapped in a C++ raw string, R"(...)"`,
		Hint:    "remove the wrapper's first and last lines",
	})
}

// Literal implements [scheme.Host].
func (c *compiler) Literal(text string, at scheme.Span) {
	if len(text) > syntax.MaxLiteral {
		c.warn(at, LongString, func() (string, string) {
			return fmt.Sprintf("macOS refuses a string literal of more than %d bytes, and this has %d", syntax.MaxLiteral, len(text)),
				"use string-append or a parameter"
		})
	}
}
