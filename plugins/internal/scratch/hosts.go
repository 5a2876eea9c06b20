package scratch

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// nameListeners fills in d.Hosts, once the listeners are open.
func (d *Dir) nameListeners(fixtures *runnerv1.Fixtures) error {
	for _, host := range fixtures.GetHosts() {
		name, err := hosts.Normalize(host.GetName())
		if err != nil {
			return fmt.Errorf("fixtures.hosts: %w", err)
		}
		isIts := func(l *runnerv1.ListenerFixture) bool {
			return l.GetName() == host.GetListener() && l.GetNetwork() == "tcp"
		}
		address, err := netip.ParseAddrPort(d.Variables[host.GetListener()])
		if err != nil || !slices.ContainsFunc(fixtures.GetListeners(), isIts) {
			return fmt.Errorf("fixtures.hosts: %s: there is no tcp listener called %q", name, host.GetListener())
		}
		if d.Hosts == nil {
			d.Hosts = map[string]netip.AddrPort{}
		}
		d.Hosts[name] = address
	}
	return nil
}
