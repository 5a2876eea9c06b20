// Package load is the one way from a policy as it is written to its model. [Read] takes
// files, fragments or a specimen and gives a document, and [Compile] gives its model.
package load

import (
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/codexformat"
	"github.com/sandwitness/sandwitness/internal/policy/format/pledgeformat"
	"github.com/sandwitness/sandwitness/internal/policy/format/sbplformat"
	"github.com/sandwitness/sandwitness/internal/policy/format/srtformat"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// formats are those that have a model. A plugin's runner may read others.
var formats = []*format.Format{
	&sbplformat.Format,
	&pledgeformat.Format,
	&codexformat.Format,
	&srtformat.SRT,
	&srtformat.Claude,
}

// Names lists the formats that have a model.
func Names() (names []string) {
	for _, f := range formats {
		names = append(names, f.Name)
	}
	return names
}

func named(name string) *format.Format {
	for _, f := range formats {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// recognise returns the name of the format that claims a file, or "".
func recognise(file sbpl.Source) string {
	for _, f := range formats {
		if f.Recognises != nil && f.Recognises(file) {
			return f.Name
		}
	}
	return ""
}
