package policy

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A Budget bounds the search for classes, in states of an automaton.
type Budget struct{ States int }

// spend reports whether there was enough.
func (b *Budget) spend(states int) bool {
	b.States -= states
	return b.States >= 0
}

// Deciders returns the rules that can decide an operation, strongest first.
func (p *Policy) Deciders(op Operation) []*Rule { return slices.Collect(p.chainOf(op).rules) }

// Classes sorts all subjects into classes that some rules treat alike, and returns one of
// each: for (subpath "/a"), a path inside /a and one outside. The rules may come from several
// policies, and the subjects are of the kind that the operation like takes. Two subjects of one
// class meet every filter alike, so a verdict on the example holds for the whole class.
// If the budget runs out, some classes are missing.
func (p *Policy) Classes(like Operation, rules []*Rule, budget *Budget) (subjects []Subject, exact bool) {
	c := classifier{texts: map[string][]Filter{}, seen: map[string]bool{}, budget: budget, fold: p.options.CaseInsensitive, exact: true}
	for _, rule := range rules {
		for _, leaf := range Leaves(rule.Filter) {
			c.note(leaf.Filter)
		}
	}
	switch {
	case like.startsWith("file", "process-exec", "unveil-"):
		subjects = c.files()
		subjects = append(subjects, c.named(subjects)...)
	case like.startsWith("network"):
		subjects = slices.Concat(c.addresses(like), c.unixSockets(), c.named([]Subject{{}}), c.otherSockets())
	case like == "signal":
		subjects = processes()
	default:
		subjects = c.others()
	}
	return subjects, c.exact
}

// A classifier gathers what some rules test, and makes a subject for each combination.
type classifier struct {
	texts        map[string][]Filter
	vnodes       []Vnode
	ports        []int
	sockets      []SocketIs
	hasLocal     bool
	hasScope     bool
	hasTarget    bool
	hostPatterns []hosts.Pattern
	hasHostList  bool

	seen        map[string]bool
	budget      *Budget
	fold, exact bool
}

func (c *classifier) note(filter Filter) {
	switch f := filter.(type) {
	case Text:
		c.texts[f.Key] = append(c.texts[f.Key], f)
	case *Regex:
		if id := f.Key + " " + f.Pattern; !c.seen[id] {
			c.seen[id], c.texts[f.Key] = true, append(c.texts[f.Key], f)
		}
	case VnodeIs:
		c.vnodes = append(c.vnodes, f.Vnode)
	case Address:
		c.ports = append(c.ports, f.Port)
		c.hasLocal = c.hasLocal || !f.Remote
	case Scope:
		c.hasScope, c.hasLocal = true, c.hasLocal || f == LocalLoopback
	case Host:
		c.hostPatterns, c.hasHostList = append(c.hostPatterns, f.Pattern), true
		if f.Pattern.Port != 0 {
			c.ports = append(c.ports, int(f.Pattern.Port))
		}
	case Elsewhere:
		c.hasHostList = true
	case SocketIs:
		c.sockets = append(c.sockets, f)
	case Target:
		c.hasTarget = true
	}
}

func (c *classifier) exampleTexts(key string) []string {
	examples, exact := classifyTexts(c.texts[key], key == PathKey, c.fold && key == PathKey, c.budget)
	c.exact = c.exact && exact
	return examples
}

// add appends a subject, unless the budget is spent. Eight subjects cost one state.
func (c *classifier) add(subjects []Subject, subject Subject) []Subject {
	if len(subjects)%8 == 7 && !c.budget.spend(1) {
		c.exact = false
		return subjects
	}
	return append(subjects, subject)
}

func (c *classifier) files() (subjects []Subject) {
	vnodes := []Vnode{0}
	if len(c.vnodes) > 0 {
		vnodes = []Vnode{RegularFile, Directory, Symlink, BlockDevice, CharacterDevice, SocketFile, FIFO, TTY}
	}
	for _, path := range c.exampleTexts(PathKey) {
		for _, vnode := range vnodes {
			subjects = c.add(subjects, Subject{Path: path, Vnode: vnode})
		}
	}
	return subjects
}

func (c *classifier) unixSockets() (subjects []Subject) {
	types := []string{streamType}
	if len(c.sockets) > 0 {
		types = append(types, dgramType, "SOCK_SEQPACKET")
	}
	for _, path := range c.exampleTexts(PathKey) {
		for _, kind := range types {
			subjects = c.add(subjects, Subject{Path: path, Vnode: SocketFile, Socket: &Socket{Domain: unixDomain, Type: kind}})
		}
	}
	return subjects
}

// addresses leaves out those that depend on the machine, such as its LAN address and
// 127.0.0.2. Each behaves as localhost does, or as another host.
func (c *classifier) addresses(op Operation) (subjects []Subject) {
	other := 443
	for slices.Contains(c.ports, other) {
		other++
	}
	slices.Sort(c.ports)
	ports := append([]int{other}, slices.DeleteFunc(slices.Compact(c.ports), func(port int) bool { return port < 0 })...)
	outbound := !op.startsWith("network-bind", "network-inbound")
	destinations := c.destinations()
	for _, family := range [...][3]string{{inetDomain, "127.0.0.1", "192.0.2.1"}, {inet6Domain, "::1", "2001:db8::1"}} {
		farEnds := []netip.AddrPort{{}}
		if outbound && c.hasLocal {
			for _, host := range family[1:] {
				for _, port := range ports {
					farEnds = append(farEnds, netip.AddrPortFrom(netip.MustParseAddr(host), uint16(port)))
				}
			}
		}
		for _, far := range farEnds {
			for _, kind := range [...]string{streamType, dgramType} {
				for _, to := range destinations {
					if to.address.Is4() != (family[0] == inetDomain) {
						continue
					}
					for _, port := range ports {
						near := netip.AddrPortFrom(to.address, uint16(port))
						socket := &Socket{Domain: family[0], Type: kind, Local: near, Remote: far}
						if outbound {
							socket.Local, socket.Remote, socket.Host = far, near, to.name
						}
						if subjects = c.add(subjects, Subject{Socket: socket}); !c.exact {
							return subjects
						}
					}
				}
			}
		}
	}
	return subjects
}

func processes() (subjects []Subject) {
	const inside = SameSandbox | SameGroup
	for _, relation := range [...]Relation{Self | inside, Child | inside, Outside, inside, SameSandbox, Child | SameSandbox, Outside | SameGroup} {
		subjects = append(subjects, Subject{Process: relation})
	}
	return subjects
}

// named gives each of the subjects a name of each class, as a request may have both:
// an extension is issued for a path and is of a class.
func (c *classifier) named(unnamed []Subject) (subjects []Subject) {
	for _, key := range slices.Sorted(maps.Keys(c.texts)) {
		if key == PathKey {
			continue
		}
		for _, name := range c.exampleTexts(key) {
			for _, subject := range unnamed {
				subject.NameKind, subject.Name = key, name
				if subjects = c.add(subjects, subject); c.budget.States < 0 {
					c.exact = false
					return subjects
				}
			}
		}
	}
	return subjects
}

// others is for an operation whose kind of subject is not known. It makes subjects
// of each kind that the filters test.
func (c *classifier) others() (subjects []Subject) {
	var files []Subject
	if len(c.texts[PathKey]) > 0 || len(c.vnodes) > 0 {
		files = c.files()
	}
	subjects = slices.Concat(c.named([]Subject{{}}), files, c.named(files))
	if c.hasTarget {
		subjects = append(subjects, processes()...)
	}
	if len(c.sockets) > 0 {
		subjects = append(subjects, c.socketKinds()...)
	}
	if len(c.ports) > 0 {
		subjects = append(subjects, c.addresses("network-outbound")...)
	}
	return append(subjects, Subject{})
}

// otherSockets are those that a filter names and that neither addresses nor unixSockets makes,
// such as a raw or a system socket.
func (c *classifier) otherSockets() []Subject {
	if len(c.sockets) == 0 {
		return nil
	}
	return slices.DeleteFunc(c.socketKinds(), func(s Subject) bool {
		usual := slices.Contains([]string{inetDomain, inet6Domain, unixDomain}, s.Socket.Domain)
		return usual && s.Socket.Protocol == unnamedProtocol && (s.Socket.Type == streamType || s.Socket.Type == dgramType)
	})
}

const unnamedProtocol = 255

func (c *classifier) socketKinds() (subjects []Subject) {
	domains, types, protocols := []string{"AF_OTHER"}, []string{streamType, dgramType, "SOCK_RAW", "SOCK_RDM", "SOCK_SEQPACKET"}, []int{unnamedProtocol}
	for _, f := range c.sockets {
		if f.Domain != "" && !slices.Contains(domains, f.Domain) {
			domains = slices.Insert(domains, 0, f.Domain)
		}
		if f.Protocol >= 0 && !slices.Contains(protocols, f.Protocol) {
			protocols = append(protocols, f.Protocol)
		}
	}
	for _, domain := range domains {
		for _, kind := range types {
			for _, protocol := range protocols {
				subjects = c.add(subjects, Subject{Socket: &Socket{Domain: domain, Type: kind, Protocol: protocol}})
			}
		}
	}
	return subjects
}
