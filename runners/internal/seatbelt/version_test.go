package seatbelt

import (
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/format"
)

func TestLinkDeclaresAnImportsVersion(t *testing.T) {
	env := format.Environment{OS: "macos", Import: func(_, name string) (string, []byte, error) {
		return name, []byte("; not (version 1)\n(version 2)"), nil
	}}
	for text, want := range map[string]int{`(import "/a.sb")`: 0, `(version 1) (import "/a.sb")`: -1} {
		_, program, err := link(fragments(text), env)
		if err != nil || strings.Index(string(program.Source), "(version 2)") != want {
			t.Errorf("%s became %+v, %v", text, program, err)
		}
	}
}
