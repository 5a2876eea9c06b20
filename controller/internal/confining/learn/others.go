package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// otherRules writes the rules for what is not folded, one for each operation.
func (f *folding) otherRules(accesses []access) []syntax.Expr {
	filters := map[policy.Operation][]syntax.Expr{}
	for _, a := range accesses {
		operation := a.operation
		if p := purposeOf(a); p != nil {
			operation = p.operation
		}
		for _, filter := range f.otherFilters(a, operation) {
			filters[operation] = appendNew(filters[operation], filter)
		}
	}
	rules := slices.Clone(f.run.rules)
	for _, operation := range slices.Sorted(maps.Keys(filters)) {
		if slices.Sort(filters[operation]); filters[operation][0] == "" {
			filters[operation] = nil
		}
		rules = append(rules, syntax.Wrap(syntax.Rule(policy.Allow, operation, filters[operation]...)))
	}
	return rules
}

func itsOwn(filter syntax.Expr) syntax.Expr { return syntax.Form("its-own", filter) }

// otherFilters returns none for an access that is left out, and an empty one if no filter can tell it from others.
func (f *folding) otherFilters(a access, operation policy.Operation) (filters []syntax.Expr) {
	socket := a.subject.Socket
	switch {
	case a.isNumbered() && !f.nothingDeniedBelow(operation, a.numberedIn()):
		f.run.note("left out %s in %s, as it could undo one of the profile's denials", operation, a.numberedIn())
		return nil
	case a.isNumbered():
		return f.numberedFilters(a)
	case a.subject.Path != "":
		return f.socketOrDeviceFilters(a)
	case socket != nil && !socket.Local.IsValid() && !socket.Remote.IsValid() && socket.Host == "":
		// The type is left open, as C libraries and languages differ in which they list interfaces by.
		return []syntax.Expr{syntax.Filter(policy.SocketIs{Domain: socket.Domain, Protocol: -1})}
	}
	if address, ok := a.subject.Filter().(policy.Address); ok {
		return f.addressFilters(a, address)
	}
	return []syntax.Expr{syntax.Filter(a.subject.Filter())}
}

func (f *folding) numberedFilters(a access) []syntax.Expr {
	var filter syntax.Expr
	switch {
	case a.isOnTerminal():
		filter = syntax.Form("regex", syntax.Pattern("^"+strings.TrimRight(a.subject.Path, "0123456789")+"[0-9]+$"))
		if a.subject.Own {
			filter = syntax.Form("require-all", syntax.Filter(policy.Own{TerminalsOnly: true}), filter)
		} else if p := purposeOf(a); p != nil && p != looking {
			f.run.note("it opens a terminal that it did not make, by its number; that is left out, as a rule for any number opens all of your terminals")
			return nil
		}
	case a.isOnProcess():
		filter = syntax.Form("regex", syntax.Pattern(processPattern(a.subject.Path)))
		if a.subject.Own {
			filter = itsOwn(filter)
		} else {
			f.run.note("it uses the files of other processes, so %q is open for every process", processPattern(a.subject.Path))
		}
	default:
		filter = itsOwn(syntax.Form("subpath", syntax.String(sharedMemory)))
	}
	return []syntax.Expr{filter}
}

// socketOrDeviceFilters lets the program bind a temporary name, and then connect only to its own socket.
func (f *folding) socketOrDeviceFilters(a access) []syntax.Expr {
	name := a.subject.Path
	g := literal(name)
	if abstract, ok := strings.CutPrefix(name, "@"); !ok {
		g = f.narrowGrant(writing, name)
	} else if s := shapeOf(abstract, false); f.made[name] && string(s) != abstract && !strings.ContainsAny(abstract, "?#/") {
		g = grant{policy.Prefix, "@", s}
	}
	if g.isWide() && len(f.outrankedDenials(a.operation)) > 0 {
		g = literal(name)
	}
	filters := f.filters(g, a.operation)
	for i := range filters {
		if a.subject.Own && g.isWide() {
			filters[i] = itsOwn(filters[i])
		}
	}
	return filters
}

func (f *folding) addressFilters(a access, address policy.Address) []syntax.Expr {
	end := cmp.Or(a.subject.Socket.Remote, a.subject.Socket.Local)
	// Java spells 127.0.0.1 as ::ffff:127.0.0.1, which localhost leaves out. On Linux a scope names it.
	isMapped := host.OS() == "linux" && end.Addr().Is4In6() && hosts.IsLocal(end.Addr())
	filter := func() syntax.Expr {
		switch {
		case !isMapped:
			return syntax.Filter(address)
		case address.Remote:
			return syntax.Filter(policy.All{address, policy.RemoteMachine})
		}
		return syntax.Filter(policy.All{address, policy.LocalLoopback})
	}
	if !f.run.kernelPicked(address.Port) {
		isHeld := host.OS() == "linux" && !address.Remote && end.Addr().IsUnspecified()
		switch address.Localhost = address.Localhost || isHeld; {
		case a.operation != "network-inbound":
		case isHeld:
			f.run.note(`it listens on every address at port %d; the profile keeps other machines out, unless you change "localhost" to "*"`, address.Port)
		case !address.Localhost && !isMapped:
			f.run.note("it listens on port %d, where other machines can reach it", address.Port)
		}
		return []syntax.Expr{filter()}
	}
	// The port will differ next time. As a local address, localhost takes in the wildcard address.
	address.Port = -1
	if !address.Remote && a.subject.Socket.Local.Addr().IsUnspecified() {
		if address.Localhost = true; a.operation == "network-inbound" {
			f.run.note("it listens on every address, on a port that the kernel picks; the profile allows that for localhost")
		}
	}
	switch {
	case address.Remote && end.Port() == 0:
		return nil // It only asks for a route.
	case !address.Localhost && !isMapped:
		f.run.note("left out %s at %s, as a rule for a port that the kernel picks there opens every address and port", a.operation, end.Addr())
		return nil
	case len(f.outrankedDenials(a.operation)) > 0:
		f.run.note("left out %s on a port that the kernel picks, as it could undo one of the profile's denials", a.operation)
		return nil
	case a.subject.Own:
		return []syntax.Expr{itsOwn(filter())}
	case address.Remote:
		f.run.note("it talks to itself on a port that the kernel picks, so it may reach every %s port on this machine", address.Protocol)
	}
	return []syntax.Expr{filter()}
}

// kernelPicked reports whether a port is one that the program left to the kernel to choose.
func (r *Run) kernelPicked(port int) bool {
	const firstEphemeral = 32768
	binds := func(port int) func(access) bool {
		return func(a access) bool {
			return a.operation == "network-bind" && a.subject.Path == "" && int(a.subject.Socket.Local.Port()) == port
		}
	}
	has := func(a access) bool { return a.subject.Socket != nil && int(a.subject.Socket.Local.Port()) == port }
	// A program may also bind port 0 to find a free one, and then bind that by its number.
	chosen := slices.ContainsFunc(r.accesses, binds(port)) && !slices.ContainsFunc(r.accesses, binds(0))
	return port == 0 || port >= firstEphemeral && !chosen && slices.ContainsFunc(r.accesses, has)
}
