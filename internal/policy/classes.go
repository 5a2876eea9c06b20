package policy

import (
	"maps"
	"net/netip"
	"slices"
)

// A Budget bounds the search for classes, in states of an automaton.
type Budget struct{ States int }

// spend reports whether there was enough.
func (b *Budget) spend(states int) bool {
	b.States -= states
	return b.States >= 0
}

// Examples returns one subject from each class that an operation's rules can tell
// apart. If the budget of states runs out, some classes are missing.
func (p *Policy) Examples(op Operation, budget int) (subjects []Subject, exact bool) {
	return p.Classes(op, p.Deciders(op), &Budget{budget})
}

// Deciders returns the rules that can decide an operation, strongest first.
func (p *Policy) Deciders(op Operation) []*Rule {
	c := p.chainOf(op)
	var rules []*Rule
	for _, list := range c.lists {
		rules = appendNewestFirst(rules, list.filtered)
	}
	return append(rules, c.fallback)
}

// Classes is Examples for any rules, which may come from several policies. The
// subjects are of the kind that the operation like takes. Two subjects of one class
// meet every filter alike, so a verdict on the example holds for the whole class.
func (p *Policy) Classes(like Operation, rules []*Rule, budget *Budget) (subjects []Subject, exact bool) {
	a := atoms{texts: map[string][]Filter{}, seen: map[string]bool{}, budget: budget, fold: p.options.CaseInsensitive, exact: true}
	for _, rule := range rules {
		a.note(rule.Filter)
	}
	switch {
	case like.startsWith("file", "process-exec", "unveil-"):
		subjects = a.files()
		subjects = append(subjects, a.named(subjects)...)
	case like.startsWith("network"):
		subjects = slices.Concat(a.addresses(like), a.unixSockets(), a.named([]Subject{{}}))
	case like == "signal":
		subjects = relatives()
	default:
		subjects = a.others()
	}
	return subjects, a.exact
}

// atoms are the simple filters within some rules.
type atoms struct {
	texts               map[string][]Filter
	vnodes              []Vnode
	ports               []int
	sockets             []SocketIs
	hasLocal, hasRemote bool
	hasTarget           bool

	seen        map[string]bool
	budget      *Budget
	fold, exact bool
}

func (a *atoms) note(filter Filter) {
	switch f := filter.(type) {
	case All:
		for _, part := range f {
			a.note(part)
		}
	case Any:
		a.note(All(f))
	case Not:
		a.note(f.Filter)
	case UnixSocket:
		a.note(f.Path)
	case Text:
		a.texts[f.Key] = append(a.texts[f.Key], f)
	case *Regex:
		if id := f.Key + " " + f.Pattern; !a.seen[id] {
			a.seen[id], a.texts[f.Key] = true, append(a.texts[f.Key], f)
		}
	case VnodeIs:
		a.vnodes = append(a.vnodes, f.Vnode)
	case Address:
		a.ports = append(a.ports, f.Port)
		a.hasLocal, a.hasRemote = a.hasLocal || !f.Remote, a.hasRemote || f.Remote
	case SocketIs:
		a.sockets = append(a.sockets, f)
	case Target:
		a.hasTarget = true
	}
}

func (a *atoms) words(key string) []string {
	words, exact := classifyTexts(a.texts[key], key == PathKey, a.fold && key == PathKey, a.budget)
	a.exact = a.exact && exact
	return words
}

// add keeps a product of classes within the budget too.
func (a *atoms) add(subjects []Subject, subject Subject) []Subject {
	if len(subjects)%8 == 7 && !a.budget.spend(1) {
		a.exact = false
		return subjects
	}
	return append(subjects, subject)
}

func (a *atoms) files() (subjects []Subject) {
	vnodes := []Vnode{0}
	if len(a.vnodes) > 0 {
		vnodes = []Vnode{RegularFile, Directory, Symlink, BlockDevice, CharacterDevice, SocketFile, FIFO, TTY}
	}
	for _, path := range a.words(PathKey) {
		for _, vnode := range vnodes {
			subjects = a.add(subjects, Subject{Path: path, Vnode: vnode})
		}
	}
	return subjects
}

func (a *atoms) unixSockets() (subjects []Subject) {
	types := []string{streamType}
	if len(a.sockets) > 0 {
		types = append(types, dgramType, "SOCK_SEQPACKET")
	}
	for _, path := range a.words(PathKey) {
		for _, kind := range types {
			subjects = a.add(subjects, Subject{Path: path, Vnode: SocketFile, Socket: &Socket{Domain: unixDomain, Type: kind}})
		}
	}
	return subjects
}

// addresses leaves out those that the model is unsure of, such as 127.0.0.2. Whichever
// way that falls, they behave as localhost does, or as another host.
func (a *atoms) addresses(op Operation) (subjects []Subject) {
	other := 443
	for slices.Contains(a.ports, other) {
		other++
	}
	slices.Sort(a.ports)
	ports := append([]int{other}, slices.DeleteFunc(slices.Compact(a.ports), func(port int) bool { return port < 0 })...)
	outbound := !op.startsWith("network-bind", "network-inbound")
	for _, family := range [...][3]string{{inetDomain, "127.0.0.1", "192.0.2.1"}, {inet6Domain, "::1", "2001:db8::1"}} {
		var ends []netip.AddrPort
		for _, host := range family[1:] {
			for _, port := range ports {
				ends = append(ends, netip.AddrPortFrom(netip.MustParseAddr(host), uint16(port)))
			}
		}
		farEnds := []netip.AddrPort{{}}
		if outbound && a.hasLocal || !outbound && a.hasRemote {
			farEnds = append(farEnds, ends...)
		}
		for _, far := range farEnds {
			for _, kind := range [...]string{streamType, dgramType} {
				for _, near := range ends {
					socket := &Socket{Domain: family[0], Type: kind, Local: near, Remote: far}
					if outbound {
						socket.Local, socket.Remote = far, near
					}
					if subjects = a.add(subjects, Subject{Socket: socket}); !a.exact {
						return subjects
					}
				}
			}
		}
	}
	return subjects
}

func relatives() (subjects []Subject) {
	const inside = SameSandbox | SameGroup
	for _, relation := range [...]Relation{Self | inside, Child | inside, Outside, inside, SameSandbox, Child | SameSandbox, Outside | SameGroup} {
		subjects = append(subjects, Subject{Process: relation})
	}
	return subjects
}

// named gives each of the subjects a name of each class, as a request may have both:
// an extension is issued for a path and is of a class.
func (a *atoms) named(unnamed []Subject) (subjects []Subject) {
	for _, key := range slices.Sorted(maps.Keys(a.texts)) {
		if key == PathKey {
			continue
		}
		for _, name := range a.words(key) {
			for _, subject := range unnamed {
				subject.NameKind, subject.Name = key, name
				if subjects = a.add(subjects, subject); a.budget.States < 0 {
					a.exact = false
					return subjects
				}
			}
		}
	}
	return subjects
}

// others serves an operation whose subjects are known only by the filters on it.
func (a *atoms) others() (subjects []Subject) {
	var files []Subject
	if len(a.texts[PathKey]) > 0 {
		files = a.files()
	}
	subjects = slices.Concat(a.named([]Subject{{}}), files, a.named(files))
	if a.hasTarget {
		subjects = append(subjects, relatives()...)
	}
	if len(a.sockets) > 0 {
		subjects = append(subjects, a.socketKinds()...)
	}
	return append(subjects, Subject{})
}

func (a *atoms) socketKinds() (subjects []Subject) {
	const unnamed = 255
	domains, types, protocols := []string{"AF_OTHER"}, []string{streamType, dgramType, "SOCK_RAW", "SOCK_RDM", "SOCK_SEQPACKET"}, []int{unnamed}
	for _, f := range a.sockets {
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
				subjects = a.add(subjects, Subject{Socket: &Socket{Domain: domain, Type: kind, Protocol: protocol}})
			}
		}
	}
	return subjects
}
