package policy

import "strings"

// A region is a set of subjects, such as all files below /usr. A filter may match
// some of them and not others, so its answer for a region is a set of truths.
// The zero region holds every subject.
type region struct {
	// base is a directory with its final slash. The region is then the files below it.
	base string
	// sockets says that those files are unix sockets being connected to or bound.
	sockets bool
	fold    bool
	// skipsAnchors leaves out the children that a filter names, and all below them.
	skipsAnchors bool

	// With notesAnchors, each filter visited adds what it names.
	notesAnchors bool
	anchors      []string
	incomplete   bool
}

const anyTruth = no | maybe | yes

// truths returns a set that holds every value the filter takes in the region.
func (r *region) truths(filter Filter) truth {
	switch f := filter.(type) {
	case nil:
		return yes
	case All:
		result := yes
		for _, part := range f {
			result = both(result, r.truths(part))
		}
		return result
	case Any:
		none := yes
		for _, part := range f {
			none = both(none, r.truths(part).negated())
		}
		return none.negated()
	case Not:
		return r.truths(f.Filter).negated()
	case Fixed:
		return truthOf(f.Value)
	case Own:
		if f.TerminalsOnly && r.base != "" && !strings.HasPrefix(TerminalDir, r.base) {
			return no
		}
		return no | yes
	case Finding:
		return no | yes
	case Opaque:
		return maybe
	case *Regex:
		if f.never {
			return no
		}
	}
	if r.base == "" {
		return anyTruth
	}
	return r.fileTruths(filter)
}

// both is AND for every pair of values from two sets.
func both(a, b truth) truth {
	result := (a|b)&no | a&b&yes
	if a != no && b != no {
		result |= (a | b) & maybe
	}
	return result
}

func (r *region) fileTruths(filter Filter) truth {
	if key, _ := KeyAndStart(filter); key == PathKey && r.fold && !isASCII(r.base) {
		return r.unlisted(anyTruth) // The filter may spell the directory in another Unicode form.
	}
	switch f := filter.(type) {
	case Text:
		return r.textTruths(f)
	case *Regex:
		return r.regexTruths(f)
	case Address, Scope, Host, Elsewhere, Target:
		return no
	case UnixSocket:
		if !r.sockets || f.Path == nil {
			return truthOf(r.sockets)
		}
		return r.truths(f.Path)
	case SocketIs:
		if !r.sockets || f.Domain != "" && f.Domain != unixDomain {
			return no
		}
		if f.Type == "" && f.Protocol < 0 {
			return yes
		}
	}
	return anyTruth
}

func (r *region) textTruths(f Text) truth {
	if f.Key != PathKey {
		return no
	}
	stem := f.stem()
	if rest, ok := cutPrefix(r.base, stem, r.fold); ok {
		// The filter's text ends at or above the directory.
		if f.Match == Prefix {
			return yes
		}
		if f.Match == Subpath && rest != "" {
			return truthOf(f.Value != "" && rest[0] == '/')
		}
		return no
	}
	rest, ok := cutPrefix(stem, r.base, r.fold)
	if !ok {
		return no
	}
	name, _, whole := strings.Cut(rest, "/")
	if f.Match == Prefix && !whole {
		return r.unlisted(anyTruth)
	}
	return r.only(anyTruth, name)
}

func (r *region) regexTruths(f *Regex) truth {
	if f.Key != PathKey {
		return no
	}
	possible := anyTruth
	if f.doubt != "" {
		possible = no | maybe
	}
	if _, ok := cutPrefix(r.base, f.prefix, r.fold); !ok {
		rest, ok := cutPrefix(f.prefix, r.base, r.fold)
		if !ok {
			return no
		}
		if name, _, whole := strings.Cut(rest, "/"); whole {
			return r.only(possible, name)
		}
	}
	if f.doubt != "" || r.fold {
		return r.unlisted(possible)
	}
	machine := f.compiled(false)
	if machine == nil {
		return r.unlisted(possible)
	}
	after := machine.run(r.base)
	if after.settled {
		return truthOf(after.matched)
	}
	if machine.acceptsAllAfter(after) {
		return yes
	}
	if r.notesAnchors || r.skipsAnchors {
		walk := nameWalk{machine: machine, budget: nameBudget}
		if walk.from(after, nil) {
			return r.only(no|yes, walk.names...)
		}
	}
	return r.unlisted(no | yes)
}

// only is the answer for a filter that can match under the named children alone.
func (r *region) only(truths truth, names ...string) truth {
	if r.notesAnchors {
		r.anchors = append(r.anchors, names...)
	}
	if r.skipsAnchors || len(names) == 0 {
		return no
	}
	return truths
}

// unlisted is the answer for a filter that may match under any child.
func (r *region) unlisted(truths truth) truth {
	r.incomplete = true
	return truths
}

// nameBudget is the number of partial names that one regex may spell in one
// directory. A wildcard in a name stands for 254 bytes, so it is never listed.
const nameBudget = 250

// A nameWalk lists the children of a directory under which a regex can match.
type nameWalk struct {
	machine *automaton
	budget  int
	names   []string
}

// from reports false if the names that start with name are too many to list.
func (w *nameWalk) from(s *state, name []byte) bool {
	if s.matched {
		return false
	}
	if len(name) > 0 && (s.matchesAtEnd || w.machine.step(s, '/').alive()) {
		w.names = append(w.names, string(name))
	}
	var onward []byte
	for c := 1; c < 256; c++ {
		if c != '/' && w.machine.step(s, byte(c)).alive() {
			onward = append(onward, byte(c))
		}
	}
	if w.budget -= len(onward); w.budget < 0 {
		return false
	}
	for _, c := range onward {
		if !w.from(w.machine.step(s, c), append(name, c)) {
			return false
		}
	}
	return true
}
