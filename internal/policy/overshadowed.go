package policy

import (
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
		if !done[rule.Operation] {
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
	for rule := range dead {
		if alive[rule.Pos] {
			delete(dead, rule)
		}
	}
	return dead
}

// findOvershadowed looks only at the operation's own rules. Those of its members
// leave a wildcard its say over any that a later system adds.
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
	winners, wins := make([]int, len(subjects)), map[int]bool{}
	for i := range subjects {
		winners[i] = list.search(&subjects[i], fold && subjects[i].Path != "").rank
		wins[winners[i]] = true
	}
	for i, rule := range list.filtered {
		if rank := i + 1; wins[rank] || !budget.spend(1+len(subjects)/workPerState) {
			continue
		}
		stronger, mayWin := []*Rule{}, false
		for j := 0; j < len(subjects) && !mayWin; j++ {
			if result, _ := match(rule.Filter, &subjects[j], fold); result == no {
				continue
			}
			if mayWin = winners[j] <= i; !mayWin && !slices.Contains(stronger, list.filtered[winners[j]-1]) {
				stronger = append(stronger, list.filtered[winners[j]-1])
			}
		}
		if !mayWin {
			dead[rule] = stronger
		}
	}
}
