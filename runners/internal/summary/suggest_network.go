package summary

import (
	"strconv"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

func (r *Run) suggestForNetwork(c *cause) suggestion {
	d := &c.last
	if step := r.hostListStep(d); step != "" {
		return suggestion{step: step}
	}
	s := suggestion{step: r.addRule(c, d.Subject.Filter())}
	if d.Rule.Pos.File == "--no-network" { // It beats any --rule.
		s.step = "run it without --no-network"
	}
	socket := d.Subject.Socket
	if d.Subject.Path != "" && c.need == toConnect {
		s.opens = []string{socketDanger(d.Subject.Path)}
	}
	if d.Subject.Path != "" || socket == nil {
		return s
	}
	address := socket.Remote
	if c.need == toServe {
		address = socket.Local
	}
	isLoopback := address.Addr().IsLoopback() || isLocalConnection(d)
	if r.Advice == Flags && isLoopback && !socket.IsDatagram() && address.Port() != 0 {
		s.step = addFlag("--allow-port", strconv.Itoa(int(address.Port())))
	}
	if what, isKnown := dangerousPorts[address.Port()]; isKnown && c.need == toConnect {
		s.opens = []string{what}
	} else if c.need == toServe && !isLoopback {
		s.opens = []string{"the program's server to other machines"}
	}
	// A file of settings may name any loopback port as a proxy.
	s.mayOpenProxy = r.Policy.NamesHosts() && isLocalConnection(d)
	return s
}

// hostListStep is empty unless a host list made the denial, or it was of the user's proxy, whose port leads anywhere.
func (r *Run) hostListStep(d *Denial) string {
	if _, isEntry := d.Rule.HostPattern(); isEntry {
		return "remove that entry, as a deny beats any --allow-host"
	}
	_, isUnlisted := d.Rule.Filter.(policy.Elsewhere)
	switch isProxy := isLocalConnection(d) && r.IsProxy(d.Subject.Socket.Remote); {
	case d.Unchecked, isProxy && isUnlisted: // The second is a proxy that was asked for itself.
		return "run it without a host list"
	case d.ToProxy, isProxy:
		return "add --allow-host with the hosts that it may ask your proxy for"
	case !isUnlisted:
		return ""
	}
	var patterns load.HostPatterns
	if socket := d.Subject.Socket; socket != nil {
		patterns = socket.HostPatterns()
	}
	if len(patterns) == 0 {
		return "run it without a host list"
	}
	return addFlag("--allow-host", patterns.String())
}

func isLocalConnection(d *Denial) bool {
	socket := d.Subject.Socket
	return d.Operation == policy.Outbound && socket != nil && !socket.IsDatagram() && hosts.IsLocal(socket.Remote.Addr())
}
