package sbpl

import (
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// Excerpts returns for each warning what [Error.Excerpt] is for an error, or ""
// if its file is not among the sources.
func Excerpts(sources []Source, warnings []Warning) []string {
	excerpts := make([]string, len(warnings))
	for _, source := range sources {
		var decoded *scheme.Source
		for i, warning := range warnings {
			if warning.Pos.File != source.Name || excerpts[i] != "" {
				continue
			}
			if decoded == nil {
				decoded, _ = new(compilation).decode(source) // It has compiled, so it decodes.
			}
			if decoded != nil {
				excerpts[i] = excerpt(scheme.Span{Source: decoded, Start: offsetOf(decoded.Text, warning.Pos)})
			}
		}
	}
	return excerpts
}

func offsetOf(text string, pos policy.Position) int32 {
	rest := text
	for range pos.Line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	for range pos.Column - 1 {
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return int32(len(text) - len(rest))
}
