package format_test

import (
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func TestAPrintedProfileKeepsItsHostList(t *testing.T) {
	compile := func(document format.Document) *format.Policy {
		p, err := load.Compile(document, format.Environment{OS: "linux"})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	for _, list := range []string{`(allow-host)`, `(deny-host "x.a.org") (allow-host "*.a.org:443" "[2001:db8::/32]:80")`} {
		written := compile(format.Document{Format: format.SBPL, Sources: []sbpl.Source{{Name: "p.sb", Text: []byte("(version 1) (allow default) " + list)}}})
		printed := compile(written.AsProfile()).Model
		if d := review.Profiles(written.Model, printed); len(d.Changes)+len(d.Doubts) > 0 || printed.JudgeLookup("b.org").Verdict != policy.Deny {
			t.Errorf("%s differs once it is printed: %+v", list, d)
		}
	}
}
