package specimens

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// readHosts keeps each name as it was written.
func readHosts(d *document.Decoder, n *document.Node, listeners []*runnerv1.ListenerFixture) (fixtures []*runnerv1.HostFixture) {
	seen := map[string]bool{}
	for _, e := range d.Mapping(n, "hosts") {
		name, err := hosts.Normalize(e.Key)
		switch {
		case err != nil:
			d.Fail(e.Position, diag.Printable(err.Error()), "write one name without a port, such as api.example.org")
		case name == "localhost":
			d.Fail(e.Position, "localhost cannot stand for another machine", "use the listener's ${NAME}, or a name such as api.example.org")
		case seen[name]:
			d.Fail(e.Position, "the host "+diag.Quote(name)+" is given twice", "letter case and a final dot make no difference; remove one")
		}
		seen[name] = true
		listener := d.Text(e.Value, "a host's listener")
		if !slices.ContainsFunc(listeners, func(l *runnerv1.ListenerFixture) bool { return l.Name == listener && l.Network == "tcp" }) {
			d.Fail(e.Value.Position, "there is no tcp listener called "+diag.Quote(listener), "give a listener's bare name, such as web for listeners: {web: tcp}")
		}
		fixtures = append(fixtures, &runnerv1.HostFixture{Name: e.Key, Listener: listener})
	}
	return fixtures
}

// readDeniedHost returns the host of an expected denial as the log spells it, or "" if there is none.
func readDeniedHost(d *document.Decoder, n *document.Node) string {
	if n.Unset() {
		return ""
	}
	pattern, err := hosts.Parse(d.Text(n, "host"))
	if err != nil || pattern.Name == "" || pattern.Port != 0 {
		d.Fail(n.Position, diag.Quote(n.Text)+" is no host name", "write one such as example.org or *.example.org; an address goes in target")
	}
	return pattern.String()
}
