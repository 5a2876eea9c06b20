package sbpl

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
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

// offsetOf undoes [scheme.Span.Position], whose columns count bytes.
func offsetOf(text string, pos diag.Position) int32 {
	rest := text
	for range pos.Line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return int32(min(len(text)-len(rest)+max(pos.Column-1, 0), len(text)))
}
