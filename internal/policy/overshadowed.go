package policy

import (
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// Overshadowed returns each written rule that can decide nothing, for any operation
// that it names, with the stronger rules that take its subjects. There are none if
// its own filter matches nothing. What the budget of states does not suffice to
// prove is left out.
func (p *Policy) Overshadowed(budget int) map[*Rule][]*Rule {
	dead, left := map[*Rule][]*Rule{}, &Budget{budget}
	done := map[Operation]bool{}
	for _, rule := range p.rules {
		if !done[rule.Operation] && p.lists[rule.Operation] != nil {
			done[rule.Operation] = true
			p.findOvershadowed(rule.Operation, left, dead)
		}
	}
	alive := map[diag.Position]bool{}
	for _, rule := range p.rules {
		if _, isDead := dead[rule]; !isDead {
			alive[rule.Pos] = true
		}
	}
	maps.DeleteFunc(dead, func(rule *Rule, _ []*Rule) bool { return alive[rule.Pos] })
	return dead
}

// findOvershadowed compares a rule only with others for the same operation. A rule for
// a wildcard is not dead when rules for its members cover it, as a later system may add members.
func (p *Policy) findOvershadowed(op Operation, budget *Budget, dead map[*Rule][]*Rule) {
	list := p.lists[op]
	for _, rule := range list.unfiltered[:max(len(list.unfiltered)-1, 0)] {
		dead[rule] = list.unfiltered[len(list.unfiltered)-1:]
	}
	subjects, exact := p.Classes(op, list.filtered, budget)
	if !exact || len(list.filtered) == 0 {
		return
	}
	fold := p.options.CaseInsensitive
	// winners holds, for each subject, the rank of the newest rule that surely matches it.
	winners, wins := make([]int, len(subjects)), map[int]bool{}
	for i := range subjects {
		winners[i] = list.search(&subjects[i], fold && subjects[i].Path != "").rank
		wins[winners[i]] = true
	}
rules:
	for i, rule := range list.filtered {
		rank := i + 1
		if wins[rank] || !budget.spend(1+len(subjects)/workPerState) {
			continue
		}
		var stronger []*Rule
		for j, winner := range winners {
			if result, _ := match(rule.Filter, &subjects[j], fold); result == no {
				continue
			}
			if winner < rank {
				continue rules // The rule may match this subject, and no newer one does.
			}
			if newer := list.filtered[winner-1]; !slices.Contains(stronger, newer) {
				stronger = append(stronger, newer)
			}
		}
		dead[rule] = stronger
	}
}
