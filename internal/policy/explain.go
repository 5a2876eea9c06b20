package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// An Explanation is a decision with the rules that lost to it.
type Explanation struct {
	Decision
	// Beaten is in order of precedence.
	Beaten []Beaten
}

// Beaten is a rule that matches, or may match, and did not decide.
type Beaten struct {
	Rule *Rule
	Why  string
}

// Explain is Decide for a person. It visits every rule of the operation and of
// the wildcards above it.
func (p *Policy) Explain(op Operation, s *Subject) Explanation {
	explanation := Explanation{Decision: p.Decide(op, s)}
	winner := explanation.Rule
	pastWinner := winner.Source != nil || slices.Contains(p.vocabulary.Implied, winner)
	for _, rule := range p.inPrecedence(op) {
		if rule == winner {
			pastWinner = true
			continue
		}
		if explanation.Verdict == Deny && rule.missesOnlyAsDatagram(s.Socket) {
			explanation.Beaten = append(explanation.Beaten, Beaten{Rule: rule, Why: "it allows only TCP: " + WhyDatagramsNeedAddresses})
			continue
		}
		result, doubt := p.matchRule(rule, s)
		if result == no || s.Bare && rule.Filter != nil {
			continue
		}
		why := cmp.Or(p.vocabulary.Precedence, whyBeaten(rule, winner))
		switch {
		case op == Outbound && p.NamesHosts() && s.Socket.GoesElsewhere():
			why = p.whyHostListWins(rule, winner)
		case !pastWinner && explanation.Verdict == Unknown:
			why = "it may match too, and would then decide: " + doubt
		case !pastWinner:
			why = "it may match, but would give the same verdict: " + doubt
		case explanation.Verdict == Unknown && winner.Filter != nil:
			why = "it counts only if the rule in doubt does not match: " + why
		case result == maybe:
			why = "it may match, but " + why
		}
		explanation.Beaten = append(explanation.Beaten, Beaten{Rule: rule, Why: why})
	}
	own := *s
	own.Own = true
	if asOwn := p.Decide(op, &own); explanation.Verdict == Deny && asOwn.Verdict == Allow && asOwn.Rule.TestsOwn() {
		explanation.Beaten = slices.Insert(explanation.Beaten, 0, Beaten{Rule: asOwn.Rule, Why: "it allows this only if the sandbox itself made it"})
	}
	return explanation
}

// inPrecedence lists every rule that names op or a wildcard above it, strongest
// first. A built-in verdict is among them only if it can decide.
func (p *Policy) inPrecedence(op Operation) []*Rule {
	fallback := p.chainOf(op).fallback
	var rules []*Rule
	if op == Outbound && p.NamesHosts() {
		rules = slices.DeleteFunc(appendNewestFirst(nil, p.hostList.filtered), func(rule *Rule) bool { return rule == &unlistedHost || rule == &internalHost })
	}
	for ok := true; ok; op, ok = p.vocabulary.Parent(op) {
		list := p.lists[op]
		if list != nil {
			rules = appendNewestFirst(rules, list.filtered)
			rules = appendNewestFirst(rules, list.unfiltered)
		}
		if fallback.Operation == op && (list == nil || len(list.unfiltered) == 0) {
			rules = append(rules, fallback)
		}
	}
	return rules
}

func appendNewestFirst(rules, oldestFirst []*Rule) []*Rule {
	for _, rule := range slices.Backward(oldestFirst) {
		rules = append(rules, rule)
	}
	return rules
}

func whyBeaten(loser, winner *Rule) string {
	builtIn := winner.Filter == nil && winner.Pos == diag.Position{}
	switch {
	case winner.Source != nil:
		return fmt.Sprintf("on Linux this file is what %s governs", winner.Operation)
	case loser.Operation != winner.Operation && builtIn:
		return fmt.Sprintf("%s has a built-in verdict, which %s does not reach", winner.Operation, loser.Operation)
	case loser.Operation != winner.Operation:
		return fmt.Sprintf("a rule for %s beats one for the wider %s, in either order", winner.Operation, loser.Operation)
	case loser.Filter == nil && winner.Filter != nil:
		return "a matching rule with a filter beats one without, in either order"
	case loser.Filter == nil:
		return fmt.Sprintf("of the rules for %s without a filter, the last one decides", winner.Operation)
	default:
		return fmt.Sprintf("of the matching rules for %s, the last one decides, however narrow an earlier one is", winner.Operation)
	}
}
