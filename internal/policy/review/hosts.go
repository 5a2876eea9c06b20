package review

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// hostText names a part of what a host list decides. SBPL has no filter for that, so the text is only for reading.
func hostText(test policy.Filter) (text string, isHost bool) {
	switch f := test.(type) {
	case policy.Host:
		return string(syntax.Form("host", syntax.String(f.Pattern.String()))), true
	case policy.Elsewhere:
		if f.Internal {
			return "(private-address)", true
		}
		return `(host "*")`, true
	}
	return "", false
}

// narrowsHosts reports whether the leaf matches only some of the hosts on the internet, or none.
func (l *leaf) narrowsHosts() bool {
	switch f := l.Test.(type) {
	case policy.Host:
		return f.Pattern.Name != "" || f.Pattern.Prefix.IsValid()
	case policy.Elsewhere:
		return f.Internal
	}
	return false
}

// onlyRenamesLoopback reports whether a region is the loopback, reached by a name, and no entry of a host
// list opens it. A program can as well connect by address, and a change to that has a region of its own.
func (s *solver) onlyRenamesLoopback(region formula, w *witness, decisions ...policy.Decision) bool {
	entryAllows := func(d policy.Decision) bool {
		_, isEntry := d.Rule.HostPattern()
		return isEntry && d.Verdict == policy.Allow
	}
	socket := w.subject().Socket
	if !socket.GoesElsewhere() || !hosts.IsLocal(socket.Remote.Addr()) || slices.ContainsFunc(decisions, entryAllows) {
		return false
	}
	loopback := s.translate(policy.Address{Remote: true, Protocol: "ip", Localhost: true, Port: -1})
	return s.solve(s.and(region, -loopback)) == nil
}
