package policy

var needsNothing = Rule{Verdict: Allow, Text: "; built in: no operation governs this"}

// Decide returns the verdict on one operation. Once an operation's index and
// regexes are warm it does not allocate.
func (p *Policy) Decide(op Operation, s *Subject) Decision {
	return p.decide(p.chainOf(op), s)
}

// DecideAll returns the first decision that is no allow, or else the last allow by a rule that was written.
func (p *Policy) DecideAll(needs []Operation, s *Subject) (chosen Decision) {
	for i, op := range needs {
		decision := p.Decide(op, s)
		if decision.Verdict != Allow {
			return decision
		}
		if i == 0 || decision.Rule.Pos.Line != 0 {
			chosen = decision
		}
	}
	return chosen
}

// Judge decides every operation that an action needs. It returns the first
// denial, or else the first Unknown, or else an allow: one that reports or
// signals if there is one, so that the side effect is not lost.
func (p *Policy) Judge(action Action, s *Subject) Decision {
	result := Decision{Verdict: Allow, Rule: &needsNothing}
	for i, c := range p.chainsOf(action) {
		if p.isWaived(action, s) {
			result.Operation = c.operation
			break
		}
		decision := p.decide(c, s)
		if decision.Verdict == Deny {
			return decision
		}
		if i == 0 || decision.weight() > result.weight() {
			result = decision
		}
	}
	return result
}

// isWaived reports whether the language asks nothing for this part of making a file.
func (p *Policy) isWaived(action Action, s *Subject) bool {
	switch action {
	case Read, Write:
		// A Mac checks shared memory again when it is mapped. On Linux only the open can be checked.
		return s.New && p.vocabulary.CreateSuffices && !IsSharedMemory(s.Path)
	case Create:
		return s.Vnode == SocketFile && !p.BindCreates()
	}
	return false
}

// weight ranks the decisions that are not denials by how much a caller needs to hear of them.
func (d Decision) weight() int {
	switch {
	case d.Verdict == Unknown:
		return 4
	case d.Rule.Modifiers.Signal != "":
		return 3
	case d.Rule.Modifiers.Report:
		return 2
	case d.Why != "":
		return 1
	default:
		return 0
	}
}

func (p *Policy) decide(c *chain, s *Subject) Decision {
	if p.options.MacOS {
		return p.decideOnMac(c, s)
	}
	return p.decideOffMac(c, s)
}

func (p *Policy) decideAsWritten(c *chain, s *Subject) Decision {
	fold := p.options.CaseInsensitive && s.Path != ""
	decision := c.decide(s, fold)
	if fold && decision.Why == "" && c.decide(s, false).Verdict != decision.Verdict {
		decision.Why = "the verdict turns on letter case alone: it holds on a case-insensitive volume, which is the default on macOS"
		if !isASCII(s.Path) {
			decision.Why = "the verdict turns on letter case or Unicode form alone, which macOS ignores on its default volume"
		}
	}
	return decision
}

// A doubt is a rule that may or may not match, and would decide if it did.
type doubt struct {
	rule *Rule
	why  string
}

func (c *chain) decide(s *Subject, fold bool) Decision {
	rule := c.fallback
	var doubts [verdictCount]doubt
	for _, list := range c.lists {
		if s.Bare {
			break
		}
		found := list.search(s, fold)
		for verdict, unsure := range found.unsure {
			if unsure.rank > found.rank && doubts[verdict].rule == nil {
				doubts[verdict] = doubt{list.filtered[unsure.rank-1], unsure.why}
			}
		}
		if found.rank > 0 {
			rule = list.filtered[found.rank-1]
			break
		}
	}
	for _, d := range doubts {
		if d.rule != nil && d.rule.Verdict != rule.Verdict {
			return Decision{Verdict: Unknown, Rule: d.rule, Operation: c.operation, Why: d.why}
		}
	}
	decision := Decision{Verdict: rule.Verdict, Rule: rule, Operation: c.operation}
	if rule.Verdict == Unknown {
		decision.Why = "it is not known what the system does when no rule decides this operation"
	}
	return decision
}
