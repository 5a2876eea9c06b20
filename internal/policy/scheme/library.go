package scheme

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed library.scm
var libraryText string

// library holds the text of each definition in library.scm, by name.
var library = sync.OnceValue(func() map[string]string {
	definitions := map[string]string{}
	for _, text := range strings.Split(libraryText, "\n(")[1:] {
		name := strings.Trim(strings.SplitN(text, " ", 3)[1], "()\n")
		definitions[name] = "(" + text
	}
	return definitions
})

// fromLibrary evaluates the library's definition of a name, or returns nil if it has none.
func (in *Interp) fromLibrary(name string) Value {
	text, ok := library()[name]
	if !ok {
		return nil
	}
	definition, _ := in.ReadDatum(text)
	in.eval(definition, nil)
	return in.intern(name).global
}
