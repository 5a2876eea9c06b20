package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Region is a set of requests, named by the filters that all of them match.
type Region struct {
	// Filter is in SBPL, such as (subpath "/tmp"). It is empty for every subject.
	Filter string
	// Except names parts of the region in which the verdict did not change in this way.
	Except []string
	// Conditions are what else must hold for the change, such as an extension.
	Conditions []string
	// Example is the simplest request. It is empty if the region turns on a value that is not known.
	Example policy.Subject
	// Internet is set if the region has every remote host, on some ports or on all.
	Internet bool

	// exposure ranks what lies in the region.
	exposure int
	// coincidence is set if the region exists only where an unknown place overlaps another.
	coincidence bool
}

type witnessed struct {
	Region
	witness *witness
}

// changedRegions covers all that is newly allowed or newly denied, among the subjects that a question is about.
func (c *Comparer) changedRegions(before, after []chain, about formula) (regions []witnessed) {
	was, is := always, always
	var edits []formula
	for i := range before {
		was, is = c.and(was, c.allowed(before[i], anyRule)), c.and(is, c.allowed(after[i], anyRule))
		edits = append(edits, c.edits(before[i], after[i])...)
	}
	listed := map[formula]bool{}
	for _, flips := range [...]formula{c.and(-was, is), c.and(was, -is)} {
		changed := c.and(about, flips)
		for _, edit := range edits {
			for rest := c.and(edit, changed); ; {
				w := c.solve(rest)
				if w == nil {
					break
				}
				old, from := c.decision(before, w)
				new, to := c.decision(after, w)
				alike := c.and(changed, from, to)
				bounds := c.needed(alike, w)
				region := c.and(alike, c.and(bounds...))
				if rest = c.and(rest, -region); !listed[region] && !c.onlyRenamesLoopback(region, w, old, new) {
					listed[region], regions = true, append(regions, witnessed{c.describe(bounds, changed, w), w})
				}
			}
		}
	}
	return regions
}

// needed returns the leaves that are true of a witness, less those that a formula holds without.
// Where either of two would do, it keeps the wider.
func (s *solver) needed(f formula, w *witness) (needed []formula) {
	var matching []formula
	rest := s.substitution(func(leaf formula) formula {
		if !s.holds(leaf, w) {
			return never
		}
		matching = append(matching, leaf)
		return leaf
	})(f)
	slices.SortStableFunc(matching, func(a, b formula) int { return cmp.Compare(s.leafOf(b).narrowness(), s.leafOf(a).narrowness()) })
	for dropped := true; dropped; {
		dropped = false
		for _, leaf := range slices.Clone(matching) {
			without := slices.DeleteFunc(slices.Clone(matching), func(other formula) bool { return other == leaf })
			if s.substitution(func(other formula) formula { return truth(slices.Contains(without, other)) })(rest) == always {
				matching, dropped = without, true
			}
		}
	}
	return matching
}

// narrowness orders the leaves that match one request, roughly. A condition is the first to do without.
func (l *leaf) narrowness() int {
	const longerThanAnyPath = 1 << 20
	if !l.onRequest {
		return longerThanAnyPath
	}
	if l.narrowsHosts() {
		return len(l.text())
	}
	_, start := policy.KeyAndStart(l.Test)
	if text, ok := l.Test.(policy.Text); ok && text.Match == policy.Literal {
		return len(start) + 1
	}
	return len(start)
}

// mostExceptions is how many are named. MoreExceptions stands for the rest.
const (
	mostExceptions = 4
	MoreExceptions = "others"
)

// describe names the region within some bounds. Its searches only make the name better, so the
// answer is exact even if they give up.
func (s *solver) describe(bounds []formula, changed formula, w *witness) Region {
	defer func(gaveUp bool) { s.gaveUp = gaveUp }(s.gaveUp)
	r := Region{Example: w.subject()}
	testsType := func(f formula) bool { _, ok := s.leafOf(f).Test.(policy.VnodeIs); return ok }
	if r.Example.Path != "" && r.Example.Vnode == 0 && slices.ContainsFunc(s.leaves(changed), testsType) {
		r.Example.Vnode = policy.RegularFile
	}
	tight := s.withoutImplied(bounds)
	someHosts := slices.ContainsFunc(s.onRequest(tight), (*leaf).narrowsHosts)
	r.Internet = s.like == "network-outbound" && onInternet(&r.Example) && !someHosts
	r.Filter, r.Conditions = s.name(tight)
	r.exposure = exposure(r.Internet, s.onRequest(tight))
	r.Conditions = append(r.Conditions, s.doubtsOf(changed, w)...)

	unchanged := s.assume(-changed, bounds)
	if leaves := s.onRequest(tight); slices.ContainsFunc(leaves, (*leaf).isUnknown) {
		r.Example = policy.Subject{}
		r.coincidence = slices.ContainsFunc(leaves, func(l *leaf) bool { return l.Variable != leaves[0].Variable })
		unchanged = s.withoutOtherPlaces(unchanged, leaves, w)
	}
	if private := (policy.Elsewhere{Internal: true}); someHosts && !matches(s.model, private, &r.Example) {
		// No name reaches a private address, which goes without saying for each one.
		unchanged = s.and(unchanged, -s.translate(private))
	}
	s.gaveUp = false
	for count, rest := 0, s.and(s.and(bounds...), unchanged); ; count++ {
		other := s.solve(rest)
		if other == nil && !s.gaveUp {
			break
		}
		if other == nil || count == mostExceptions {
			r.Except = append(r.Except, MoreExceptions)
			break
		}
		part := s.needed(unchanged, other)
		rest = s.and(rest, -s.and(part...))
		switch filter, conditions := s.name(s.withoutImplied(part)); {
		case filter != "":
			r.Except = append(r.Except, strings.Join(append([]string{filter}, conditions...), " with "))
		case len(conditions) > 0:
			r.Conditions = append(r.Conditions, "not "+strings.Join(conditions, " with "))
		}
	}
	r.Filter = policy.ShowPlaceholders(r.Filter)
	for _, texts := range [...][]string{r.Except, r.Conditions} {
		for i := range texts {
			texts[i] = policy.ShowPlaceholders(texts[i])
		}
	}
	return r
}

// withoutImplied drops each leaf that another implies, as (subpath "/a/b") does (subpath "/a").
func (s *solver) withoutImplied(leaves []formula) []formula {
	kept := slices.Clone(leaves)
	if slices.ContainsFunc(s.onRequest(leaves), (*leaf).isUnknown) {
		root := s.requestTest(anyPath)
		kept = slices.DeleteFunc(kept, func(f formula) bool { return f == root })
	}
	for _, leaf := range leaves {
		implies := func(other formula) bool { return other != leaf && s.solve(s.and(other, -leaf)) == nil && !s.spent() }
		if slices.ContainsFunc(kept, implies) {
			kept = slices.DeleteFunc(kept, func(other formula) bool { return other == leaf })
		}
	}
	slices.Sort(kept)
	return kept
}

func (s *solver) onRequest(all []formula) (leaves []*leaf) {
	for _, f := range all {
		if l := s.leafOf(f); l.onRequest {
			leaves = append(leaves, l)
		}
	}
	return leaves
}

// name writes the leaves that test the request as one filter, and the others as conditions.
func (s *solver) name(leaves []formula) (filter string, conditions []string) {
	var parts []string
	for _, f := range leaves {
		if l := s.leafOf(f); l.onRequest {
			parts = append(parts, l.text())
		} else if l.Variable != unknownVerdict {
			conditions = append(conditions, l.text())
		}
	}
	if filter = strings.Join(parts, " "); len(parts) > 1 {
		filter = "(require-all " + filter + ")"
	}
	return filter, conditions
}

// doubtsOf returns what is not known of the system, and would undo the change at a witness if it were otherwise.
func (s *solver) doubtsOf(changed formula, w *witness) (conditions []string) {
	var doubts []string
	for _, f := range s.leaves(changed) {
		if l := s.leafOf(f); l.Variable == request {
			if _, why := s.test(l, w.subject()); why != "" && !slices.Contains(doubts, why) {
				doubts = append(doubts, why)
			}
		}
	}
	for _, why := range doubts {
		key := doubt{request, why}
		w.otherwise[key] = !w.otherwise[key]
		if s.evaluation(w)(changed) == never {
			conditions = append(conditions, "a doubt falls one way ("+why+")")
		}
		w.otherwise[key] = !w.otherwise[key]
	}
	return conditions
}
