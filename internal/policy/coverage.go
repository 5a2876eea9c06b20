package policy

import (
	"slices"
	"strings"
)

// Coverage is how much of a set of subjects an action is allowed on. Always and
// Never are certain; Mixed is also the answer when the model cannot tell.
type Coverage uint8

// The coverages. An Unknown verdict counts as not allowed.
const (
	Mixed Coverage = iota
	Always
	Never
)

func (c Coverage) String() string {
	return [...]string{Mixed: "mixed", Always: "always", Never: "never"}[c]
}

// Covers answers for every subject that is not Bare.
func (p *Policy) Covers(action Action) Coverage {
	return p.coverage(action, &region{})
}

// CoversBelow answers for every file, of any type, strictly below a directory.
// For Connect, Bind and Listen the files are unix sockets.
func (p *Policy) CoversBelow(action Action, dir string) Coverage {
	return p.coverage(action, p.below(action, dir))
}

// CoversOthers answers for the children of a directory that Anchors does not
// name, and for everything below them.
func (p *Policy) CoversOthers(action Action, dir string) Coverage {
	others := p.below(action, dir)
	// Where case is ignored, a child with another name may still be an anchor.
	others.skipsAnchors = !others.fold
	return p.coverage(action, others)
}

// Anchors returns, sorted, the children of a directory that the action's rules name:
// (subpath "/usr/lib/x") makes "lib" an anchor of /usr. If complete is false, a
// prefix or a regex may treat other children specially too.
func (p *Policy) Anchors(action Action, dir string) (names []string, complete bool) {
	r := p.below(action, dir)
	r.notesAnchors = true
	for _, rule := range p.Reachable(action) {
		r.truths(rule.Filter)
	}
	slices.Sort(r.anchors)
	names = slices.DeleteFunc(slices.Compact(r.anchors), namesNoChild)
	return names, !r.incomplete && (!r.fold || len(names) == 0)
}

// namesNoChild is true of what a rule may spell but no physical path contains.
func namesNoChild(name string) bool {
	return name == "" || name == "." || name == ".." || strings.Contains(name, "\x00")
}

// Reachable returns the rules that can decide any of an action's operations:
// for each, its own and those it inherits, strongest first, up to and including
// the first that is unfiltered or built in. No rule is listed twice.
func (p *Policy) Reachable(action Action) []*Rule {
	var rules []*Rule
	listed := map[*ruleList]bool{}
	ended := map[Operation]bool{}
	for _, c := range p.chainsOf(action) {
		for _, list := range c.lists {
			if !listed[list] {
				listed[list] = true
				rules = appendNewestFirst(rules, list.filtered)
			}
		}
		if !ended[c.fallback.Operation] {
			ended[c.fallback.Operation] = true
			rules = append(rules, c.fallback)
		}
	}
	return rules
}

func (p *Policy) below(action Action, dir string) *region {
	return &region{
		base:    strings.TrimSuffix(dir, "/") + "/",
		sockets: action == Connect || action == Bind || action == Listen,
		fold:    p.options.CaseInsensitive,
	}
}

func (p *Policy) coverage(action Action, r *region) Coverage {
	result := Always
	for _, c := range p.chainsOf(action) {
		switch c.coverage(r) {
		case Never:
			return Never
		case Mixed:
			result = Mixed
		}
	}
	return result
}

func (c *chain) coverage(r *region) Coverage {
	mayAllow, mayRefuse := false, false
	for rule := range c.rules {
		truths := r.truths(rule.Filter)
		// A rule that covers the whole region leaves weaker rules no say.
		var coversAll bool
		if rule.Verdict == Allow {
			mayAllow, coversAll = mayAllow || truths&yes != 0, truths == yes
		} else {
			mayRefuse, coversAll = mayRefuse || truths != no, truths&no == 0
		}
		if mayAllow && mayRefuse {
			return Mixed
		}
		if coversAll {
			break
		}
	}
	if mayAllow {
		return Always
	}
	return Never
}
