package policy

import "slices"

// An index finds the few rules of a list that can match a subject. Each filter
// is split into alternatives, and each of those is filed under what it needs of a
// subject: a text at its start, a text anywhere in it, or a port. So the cost
// follows the subject's length, and not the number of rules.
type index struct {
	// Each slice of terms is oldest first.
	byPrefix, byInfix textTable
	// startsInfix marks the first bytes of the texts in byInfix, in lower case.
	startsInfix [256]bool
	byPort      map[int][]term
	unfiled     []term
}

// A textTable holds terms under the hash of a text. A search hashes once, from left to right.
type textTable struct {
	byHash map[uint64][]term
	// cuts[n] says when to look up a subject's first n bytes: never if no filed
	// text is that long.
	cuts []cut
}

// An infix of one byte, such as a slash, would be found many times in every path.
const shortestInfix = 2

type cut uint8

const (
	atSlash  cut = 1 << iota // if a slash or nothing follows, for a literal or a subpath
	anywhere                 // always, for a prefix
)

// A term is one alternative of a rule's filter: leaf, and all of rest.
type term struct {
	// rank is the rule's place in its list, from 1. The highest wins.
	rank    int
	verdict Verdict
	leaf    Filter
	rest    []Filter
}

// findings are the newest rule that matches and, for each verdict, the newest
// that may. A rank of 0 means none.
type findings struct {
	rank   int
	unsure [verdictCount]struct {
		rank int
		why  string
	}
}

// The hash is FNV-1a, blind to case so that it serves both ways of comparing.
// A collision costs only time, as every term found is then evaluated.
const hashSeed uint64 = 14695981039346656037

func hashByte(hash uint64, c byte) uint64 {
	return (hash ^ uint64(lower(c))) * 1099511628211
}

func (l *ruleList) search(s *Subject, fold bool) findings {
	l.indexOnce.Do(func() {
		l.index.byPrefix.byHash = make(map[uint64][]term, len(l.filtered))
		l.index.byInfix.byHash, l.index.byPort = map[uint64][]term{}, map[int][]term{}
		for i, rule := range l.filtered {
			l.index.add(term{rank: i + 1, verdict: rule.Verdict, leaf: rule.Filter})
		}
	})
	var found findings
	if fold && !isASCII(s.Path) { // The index goes by bytes, and a rule may spell the path in another Unicode form.
		for i, rule := range slices.Backward(l.filtered) {
			found.try([]term{{rank: i + 1, verdict: rule.Verdict, leaf: rule.Filter}}, s, fold)
		}
		return found
	}
	if s.Path != "" {
		l.index.search(s.Path, s, fold, &found)
	}
	if s.NameKind != "" {
		l.index.search(s.Name, s, fold, &found)
	}
	if s.Socket != nil {
		found.try(l.index.byPort[int(s.Socket.Local.Port())], s, fold)
		found.try(l.index.byPort[int(s.Socket.Remote.Port())], s, fold)
	}
	found.try(l.index.unfiled, s, fold)
	return found
}

func (x *index) search(text string, s *Subject, fold bool, found *findings) {
	x.byPrefix.search(text, s, fold, found)
	if len(x.byInfix.cuts) == 0 {
		return
	}
	for i := range len(text) {
		if x.startsInfix[lower(text[i])] {
			x.byInfix.search(text[i:], s, fold, found)
		}
	}
}

func (x *textTable) search(text string, s *Subject, fold bool, found *findings) {
	hash := hashSeed
	for n, cut := range x.cuts {
		atEnd := n == len(text)
		if cut&anywhere != 0 || cut&atSlash != 0 && (atEnd || text[n] == '/') {
			found.try(x.byHash[hash], s, fold)
		}
		if atEnd {
			return
		}
		hash = hashByte(hash, text[n])
	}
}

func (f *findings) try(terms []term, s *Subject, fold bool) {
	for i := len(terms) - 1; i >= 0 && terms[i].rank > f.rank; i-- {
		t := &terms[i]
		result, why := match(t.leaf, s, fold)
		if result == no {
			continue
		}
		if rest, restWhy := matchUntil(no, t.rest, s, fold); rest < result {
			result, why = rest, restWhy
		}
		if unsure := &f.unsure[t.verdict]; result == maybe && t.rank > unsure.rank {
			unsure.rank, unsure.why = t.rank, why
		}
		if result == yes {
			f.rank = t.rank
		}
	}
}

func (x *index) add(t term) {
	switch f := t.leaf.(type) {
	case Text:
		if f.Match == Prefix {
			x.byPrefix.file(f.stem(), anywhere, t)
		} else {
			x.byPrefix.file(f.stem(), atSlash, t)
		}
		return
	case *Regex:
		if len(f.prefix) > 1 || len(f.infix) < shortestInfix {
			x.byPrefix.file(f.prefix, anywhere, t)
		} else {
			x.startsInfix[lower(f.infix[0])] = true
			x.byInfix.file(f.infix, anywhere, t)
		}
		return
	case Address:
		if f.Port >= 0 {
			x.byPort[f.Port] = append(x.byPort[f.Port], t)
			return
		}
	case Any:
		for _, t.leaf = range f {
			x.add(t)
		}
		return
	case All:
		// AND distributes over OR in Kleene's logic as it does in Boole's.
		if i, size := widest(f); size > 0 {
			t.leaf, t.rest = f[i], slices.Concat(t.rest, f[:i], f[i+1:])
			x.add(t)
			return
		}
	}
	x.unfiled = append(x.unfiled, t)
}

// widest finds the filter that splits into the most terms that can be filed.
func widest(filters []Filter) (at, size int) {
	for i, filter := range filters {
		if n := fileable(filter); n > size {
			at, size = i, n
		}
	}
	return at, size
}

func fileable(filter Filter) int {
	n := 0
	switch f := filter.(type) {
	case Text:
		n = 1
	case *Regex:
		n = min(1, len(f.prefix))
	case Any:
		for _, part := range f {
			n += fileable(part)
		}
	case All:
		_, n = widest(f)
	}
	return n
}

func (x *textTable) file(text string, ends cut, t term) {
	hash := hashSeed
	for i := range len(text) {
		hash = hashByte(hash, text[i])
	}
	x.byHash[hash] = append(x.byHash[hash], t)
	if missing := len(text) + 1 - len(x.cuts); missing > 0 {
		x.cuts = append(x.cuts, make([]cut, missing)...)
	}
	x.cuts[len(text)] |= ends
}
