package report

import (
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/confining/apps"
)

// Apps prints a line for each profile, and then what is amiss.
func (t *Terminal) Apps(listing *apps.Listing) {
	var rows [][]span
	for _, p := range listing.Profiles {
		rows = append(rows, []span{{bold, p.Name}, {plain, p.Title}, {dim, p.File}})
	}
	t.listing(rows, "There is no profile.")
	for _, clash := range listing.Clashes {
		t.line(span{yellow, "clash: "}, span{plain, clash.Name + " is the name of " + strings.Join(clash.Files, " and ")})
	}
	t.appWarnings(listing.Warnings)
}

// App prints a profile's text.
func (t *Terminal) App(profile *apps.Profile) { t.indented("", profile.Text) }

// Patched confirms a new wrapper.
func (t *Terminal) Patched(change *apps.Change) {
	t.line(span{plain, change.Wrapper + " now runs " + change.Program + " confined."})
	t.appWarnings(change.Warnings)
}

// Unpatched confirms that a wrapper is gone.
func (t *Terminal) Unpatched(change *apps.Change) {
	t.line(span{plain, "Removed the wrapper of " + change.Program + "."})
}

func (t *Terminal) appWarnings(warnings []string) {
	for _, warning := range warnings {
		t.line(span{yellow, "warning: "}, span{plain, warning})
	}
}
