package report

import (
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/confining/apps"
)

// Apps prints a line for each profile, and then what is amiss.
func (t *Terminal) Apps(l *apps.Listing) {
	listing(t, l.Profiles, "There is no profile.", func(p *apps.Profile) []span {
		return []span{{bold, p.Name}, {plain, p.Title}, {dim, p.File}}
	})
	for _, clash := range l.Clashes {
		t.line(span{yellow, "clash: "}, span{plain, clash.Name + " is the name of " + strings.Join(clash.Files, " and ")})
	}
	t.warnings(l.Warnings)
}

// App prints a profile's text.
func (t *Terminal) App(profile *apps.Profile) { t.indented("", profile.Text) }

// Patched confirms a new wrapper.
func (t *Terminal) Patched(change *apps.Change) {
	t.line(span{plain, change.Wrapper + " now runs " + change.Program + " confined."})
	t.warnings(change.Warnings)
}

// Unpatched confirms that a wrapper is gone.
func (t *Terminal) Unpatched(change *apps.Change) {
	t.line(span{plain, "Removed the wrapper of " + change.Program + "."})
}
