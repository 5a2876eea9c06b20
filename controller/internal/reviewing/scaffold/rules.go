package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// addSteps gives each rule that was written its steps, or else a note.
func (p *plan) addSteps() {
	var missed []*policy.Rule
	for _, rule := range p.Model.Rules() {
		if !rule.IsEmptyList() && rule.Pos.Line != 0 && !sbpl.IsStandIn(rule.Pos.File) && !p.addStepsFor(rule, p.operationsUnder(rule.Operation)) {
			missed = append(missed, rule)
		}
	}
	p.addOrdinary()
	hasStep := map[diag.Position]bool{}
	for _, s := range p.steps {
		hasStep[s.Rule.Pos] = true
	}
	for _, rule := range missed {
		// A line of another format may make many rules, such as a denial for each promise
		// that is left out. It is enough that the line has a step.
		if !p.inSBPLOperations() && (hasStep[rule.Pos] || p.addStepsFor(rule, p.operations(string(rule.Operation)))) {
			hasStep[rule.Pos] = true
			continue
		}
		p.notes = append(p.notes, "No step was found that this decides for "+string(rule.Operation)+": "+cite(rule))
	}
}

// addStepsFor reports whether the rule decides one of the steps that it adds.
func (p *plan) addStepsFor(rule *policy.Rule, ops []format.Operation) bool {
	alternatives := p.alternativesOf(rule.Operation, rule.Filter)
	decides := rule.Verdict == policy.Deny && p.addCarvedOut(rule, alternatives, ops) || p.addDecided(rule, alternatives, ops)
	for _, a := range alternatives {
		p.addAround(rule, a, ops)
	}
	if rule.Verdict == policy.Allow {
		p.addUnfiltered(rule, ops)
		p.addRelatives(rule, alternatives)
	} else if decides && rule.Filter != nil {
		p.addAllowedNearby(rule, alternatives[0], ops)
		p.addDeeper(rule, alternatives, ops)
	}
	return decides
}

// addDeeper tries a glob of an agent's settings one folder further down, which fails if it loses its **.
func (p *plan) addDeeper(rule *policy.Rule, alternatives []*alternative, ops []format.Operation) {
	isGlob := func(leaf policy.Leaf) bool { _, isRegex := leaf.Filter.(*policy.Regex); return isRegex }
	if p.Settings == nil || rule.Pos.Line == 0 || !slices.ContainsFunc(policy.Leaves(rule.Filter), isGlob) {
		return
	}
	deeper := func(op format.Operation) (targets []target) {
		for _, t := range p.insideOf(alternatives...)(op) {
			if t.kind == "path" {
				targets = append(targets, target{t.kind, path.Join(path.Dir(t.value), "deeper", path.Base(t.value))})
			}
		}
		return targets
	}
	p.addFirst(ops, deeper, func(c candidate) bool { return c.Rule == rule && c.Verdict == rule.Verdict }, cite(rule))
}

// A source gives the targets to ask an operation about.
type source func(format.Operation) []target

func (p *plan) insideOf(alternatives ...*alternative) source {
	return func(op format.Operation) (targets []target) {
		for _, a := range alternatives {
			targets = append(targets, p.inside(a, op)...)
		}
		return targets
	}
}

// addFirst adds one of the candidates that are wanted. It takes the first operation that has
// any, and there the first that is really tried. An unknown verdict is the last resort.
func (p *plan) addFirst(ops []format.Operation, targets source, wanted func(candidate) bool, comment string) bool {
	var definite, unknown []candidate
	for _, op := range ops {
		for _, t := range targets(op) {
			switch c, ok := p.ask(op, t); {
			case !ok || !wanted(c):
			case c.Verdict == policy.Unknown:
				unknown = append(unknown, c)
			case p.probeFor(c) != nil:
				p.add(c, comment)
				return true
			default:
				definite = append(definite, c)
			}
		}
		if len(definite) > 0 {
			break
		}
	}
	found := slices.Concat(definite, unknown)
	if len(found) > 0 {
		p.add(found[0], comment)
	}
	return len(found) > 0
}

// addDecided adds one step that the rule decides.
func (p *plan) addDecided(rule *policy.Rule, alternatives []*alternative, ops []format.Operation) bool {
	decides := func(c candidate) bool { return c.Rule == rule && c.Verdict == rule.Verdict }
	amongAll := func(op format.Operation) []target { return p.targetsDecidedBy(rule, op) }
	return p.addFirst(ops, p.insideOf(alternatives...), decides, cite(rule)) || p.addFirst(ops, amongAll, decides, cite(rule))
}

// addCarvedOut adds steps on what a deny takes from the allows, which fail if it is deleted
// or narrowed. It reports whether it added any.
func (p *plan) addCarvedOut(rule *policy.Rule, alternatives []*alternative, ops []format.Operation) (added bool) {
	carves := func(c candidate) bool {
		return c.Rule == rule && p.lenient.Decide(c.Operation, &c.Subject).Verdict != policy.Deny
	}
	comment, each := cite(rule), true
	for _, a := range alternatives {
		found := p.addFirst(ops, p.insideOf(a), carves, comment) || p.addFirst(ops, p.belowAllows(a), carves, comment)
		added, each = added || found, each && found
		if f, ok := a.rule.Filter.(policy.Text); ok && found {
			for _, t := range p.named(f) {
				p.addFirst(ops, only(t), carves, comment)
			}
		}
	}
	if each || rule.Operation == defaultOperation {
		return added
	}
	// The deny may meet an allow only in part. One step will do for each allow that it meets.
	met := map[*policy.Rule]bool{}
	for _, op := range ops {
		for _, t := range p.targetsDecidedBy(rule, op) {
			c, ok := p.ask(op, t)
			if !ok || !carves(c) {
				continue
			}
			if allow := p.lenient.Decide(c.Operation, &c.Subject).Rule; !met[allow] {
				met[allow], added = true, true
				p.add(c, comment)
			}
		}
	}
	return added
}

// belowAllows puts what a regex matches below paths that are allowed, where it may match too.
func (p *plan) belowAllows(a *alternative) source {
	return func(op format.Operation) (targets []target) {
		for _, t := range p.classesOf(a, op) {
			if t.kind != "path" || !a.mayMatch(op, t) {
				continue
			}
			for _, folder := range p.openFolders(op) {
				targets = append(targets, target{"path", path.Join(folder, t.value)})
			}
		}
		return targets
	}
}

func only(targets ...target) source { return func(format.Operation) []target { return targets } }

// addAround adds a step for each miss of an alternative, which fails if that is widened.
func (p *plan) addAround(rule *policy.Rule, a *alternative, ops []format.Operation) {
	wanted := func(c candidate) bool {
		if rule.Verdict == policy.Deny {
			return c.Rule == rule
		}
		return p.opens(p.standingOf(rule), c)
	}
	for _, alike := range bySubjects(ops) {
		for _, m := range p.around(a, rule.Verdict, alike[0]) {
			p.addFirst(alike, only(m.targets...), wanted, justOutside(rule, m.how))
		}
	}
}

// bySubjects groups operations: each of the network's stands alone, as it names its own
// end of a socket, and one of any others will do for them all.
func bySubjects(ops []format.Operation) (groups [][]format.Operation) {
	var others []format.Operation
	for _, op := range ops {
		if isNetwork(op) {
			groups = append(groups, []format.Operation{op})
		} else {
			others = append(others, op)
		}
	}
	if len(others) > 0 {
		groups = append(groups, others)
	}
	return groups
}

func isNetwork(op format.Operation) bool { return strings.HasPrefix(string(op.Like), "network") }

func justOutside(rule *policy.Rule, how string) string {
	return "Just outside " + where(rule) + ": " + how
}

// addUnfiltered adds a step that fails if an allow loses its filter.
func (p *plan) addUnfiltered(rule *policy.Rule, ops []format.Operation) {
	if allow := p.standingOf(rule); allow.filtered {
		allow.filtered = false
		p.addFirst(ops, p.ordinary, func(c candidate) bool { return p.opens(allow, c) }, justOutside(rule, "anything else"))
	}
}

// addRelatives adds a step for each wildcard above an allow, on another operation under it.
func (p *plan) addRelatives(rule *policy.Rule, alternatives []*alternative) {
	allow, line := p.standingOf(rule), p.lineage(rule.Operation)
	for i, wildcard := range line[1:] {
		if wildcard == defaultOperation {
			break
		}
		relatives := slices.DeleteFunc(slices.Clone(p.operationsUnder(wildcard)), func(op format.Operation) bool { return p.governs(line[i], op) })
		allow.operation = wildcard
		opens := func(c candidate) bool { return p.opens(allow, c) }
		p.addFirst(relatives, p.insideOf(alternatives...), opens, justOutside(rule, "another operation of "+string(wildcard)))
	}
}

// addAllowedNearby adds a step that fails if a deny takes too much.
func (p *plan) addAllowedNearby(rule *policy.Rule, a *alternative, ops []format.Operation) {
	nearby := func(op format.Operation) (targets []target) {
		for _, m := range p.around(a, policy.Allow, op) {
			targets = append(targets, m.targets...)
		}
		return targets
	}
	p.addFirst(ops, nearby, func(c candidate) bool { return c.Verdict == policy.Allow }, justOutside(rule, "still allowed"))
}

// addOrdinary adds what every suite should say: which of the commonest requests are denied,
// and how it stands with the network.
func (p *plan) addOrdinary() {
	for _, op := range p.operations(preferred...) {
		targets := p.ordinary(op)
		if op.Like == "network-outbound" {
			targets = slices.DeleteFunc(targets, func(t target) bool { return strings.HasSuffix(t.value, "other") })
		} else {
			targets = targets[:1]
		}
		for _, t := range targets {
			if c, ok := p.ask(op, t); ok && (c.Verdict == policy.Deny || c.Verdict == policy.Allow && isNetwork(op)) {
				p.add(c, cite(c.Rule))
			}
		}
	}
}
