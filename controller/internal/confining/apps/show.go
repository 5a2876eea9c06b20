package apps

import (
	"regexp"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// Expanded returns a built-in profile with the text of each part in place of its import,
// so that all of it can be read, copied and changed. Any other is returned as it is.
func (p *Profile) Expanded() *Profile {
	if p.Origin != builtin {
		return p
	}
	expanded := *p
	expanded.Text = expandBuiltins(p.Text)
	return &expanded
}

func expandBuiltins(text string) string {
	return regexp.MustCompile(`;.*|\(import\s+"builtin:[^"]+"\s*\)`).ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == ';' {
			return found // An import in a comment is none.
		}
		name := strings.Split(found, `"`)[1]
		part, err := load.Builtin(name)
		if err != nil {
			return found // Compiling the profile reports it.
		}
		return "\n;;; " + name + "\n" + expandBuiltins(string(part)) + ";;; end of " + name
	})
}
