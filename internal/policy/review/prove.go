package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A Proof is the answer to a [Claim]. Its verdict is Deny if the claim is proved, and Rule is then
// one of those that deny. It is Allow if Rule allows Operation on Subject, which breaks the claim.
// Otherwise Why says what stands in the way of a proof, and Rule may be nil. Beside a proof, Why qualifies it.
type Proof struct {
	policy.Decision
	Subject policy.Subject
	// Operations are those that the claim covers.
	Operations []policy.Operation
}

// Prove settles a claim that has been checked, on a model in SBPL's operations.
func Prove(model *policy.Policy, claim Claim) Proof {
	operations := claim.operations(model.Rules())
	var questions []question
	for _, op := range operations {
		questions = append(questions, question{string(op), op, []policy.Operation{op}, claim.scope()})
	}
	// Where the thing is a file, file rules may open it with no rule on the operation.
	for _, op := range operations {
		if alias, isFile := model.AliasOf(op); isFile {
			for _, onFile := range alias.Opening() {
				questions = append(questions, question{string(op), onFile, []policy.Operation{onFile}, policy.All{alias.Files, claim.scope()}})
			}
		}
	}
	c := NewComparer()
	proof := c.prove(model, questions)
	if proof.Verdict == policy.Deny {
		if rule := c.wayOut(); rule != nil {
			proof = doubted(rule, "a rule with no-sandbox lets a program leave the sandbox")
		} else if c.gaveUp {
			proof = doubted(nil, tooIntricate, "process-exec*")
		}
	}
	proof.Operations = operations
	return proof
}

// wayOut returns a rule that may run a program with no sandbox, or nil.
func (c *Comparer) wayOut() *policy.Rule {
	c.like, c.gaveUp = kindOf("process-exec*"), false
	for _, op := range (Claim{Operation: "process-exec*"}).operations(nil) {
		ch := c.chainOf(c.model, op)
		if w := c.solve(c.allowed(ch, func(rule *policy.Rule) bool { return rule.Modifiers.NoSandbox })); w != nil {
			decision, _ := c.decision([]chain{ch}, w)
			return decision.Rule
		}
	}
	return nil
}

// ProvePledge is [Prove] for a pledge policy, and for the programs that it lets run.
func ProvePledge(p *pledge.Pledge, claim Claim) Proof {
	operations := claim.operations(nil)
	c := NewComparer()
	proof := c.provePledge(p, operations, claim.scope())
	if proof.Verdict == policy.Deny {
		if exec := c.provePledge(p, []policy.Operation{"process-exec*"}, policy.All{}); exec.Verdict != policy.Deny {
			if after := c.provePledge(p.Executed(), operations, claim.scope()); after.Verdict != policy.Deny {
				proof = doubted(exec.Rule, "the policy lets a program run, and no execpromises hold that program to the claim")
			}
		}
	}
	proof.Operations = operations
	return proof
}

// pledgeSockets are those that a pledge's model answers for.
var pledgeSockets = policy.Any{
	policy.SocketIs{Domain: "AF_INET", Protocol: -1}, policy.SocketIs{Domain: "AF_INET6", Protocol: -1}, policy.SocketIs{Domain: "AF_UNIX", Protocol: -1},
}

// provePledge asks about each action that a profile would govern by one of the operations.
func (c *Comparer) provePledge(p *pledge.Pledge, operations []policy.Operation, scope policy.Filter) Proof {
	model := p.Policy()
	var questions []question
	for action := range policy.ActionCount {
		op, needs := OperationOf(action), model.Needs(action)
		// Setting a set-id bit is a chmod first of all.
		if action == policy.SetID {
			needs = slices.Concat(model.Needs(policy.Chmod), needs)
		}
		if !slices.Contains(operations, op) || len(needs) == 0 {
			continue
		}
		about := scope
		if strings.HasPrefix(string(op), "network") {
			about = policy.All{scope, pledgeSockets}
		}
		questions = append(questions, question{string(op), op, needs, about})
	}
	if len(questions) == 0 {
		return doubted(nil, "the model of a pledge has no such operation")
	}
	proof := c.prove(model, questions)
	if proof.Verdict == policy.Deny && p.Promises.Has(pledge.DNS) && slices.Contains(operations, "network-outbound") {
		nameServer, _, _ := policy.ParseSubject("network-outbound", "remote_udp", "192.0.2.1:53")
		if matches(model, scope, &nameServer) {
			return doubted(nil, `on OpenBSD the promise "dns" lets a program reach name servers`)
		}
	}
	return proof
}

// OperationOf returns the one SBPL operation that governs an action. It is empty if there are none or several.
func OperationOf(action policy.Action) policy.Operation {
	if needs := sbpl.Model(nil, "").Needs(action); len(needs) == 1 {
		return needs[0]
	}
	return ""
}

func doubted(rule *policy.Rule, format string, args ...any) Proof {
	return Proof{Decision: policy.Decision{Verdict: policy.Unknown, Rule: rule, Why: fmt.Sprintf(format, args...)}}
}

// prove returns a counterexample to any of the questions, or else the first doubt, or else a proof.
func (c *Comparer) prove(model *policy.Policy, questions []question) (proof Proof) {
	c.turnTo(model, model)
	// Of the many operations on a file, those on its data make the plainest example.
	slices.SortStableFunc(questions, func(a, b question) int {
		return cmp.Compare(truth(strings.HasSuffix(b.name, "-data")), truth(strings.HasSuffix(a.name, "-data")))
	})
	for i, q := range questions {
		found := c.answer(q)
		if found.Verdict == policy.Allow {
			return found
		}
		if i == 0 || proof.Verdict == policy.Deny && found.Verdict != policy.Deny {
			proof = found
		}
	}
	return proof
}

// answer searches for a subject of the question on which all its needs may be allowed.
func (c *Comparer) answer(q question) Proof {
	c.like, c.gaveUp = kindOf(q.like), false
	var chains []chain
	about := c.translate(q.about)
	breaks := about
	for _, op := range q.needs {
		chains = append(chains, c.chainOf(c.model, op))
		breaks = c.and(breaks, c.allowed(chains[len(chains)-1], anyRule))
	}
	possible := c.solve(breaks)
	if possible == nil {
		if c.gaveUp {
			return doubted(nil, tooIntricate, q.name)
		}
		return c.proved(q, chains, about)
	}
	// A counterexample must hold for a process as it starts, so it is first sought with every gate shut.
	gatesShut := c.substitution(func(leaf formula) formula {
		if !c.leafOf(leaf).onRequest {
			return never
		}
		return leaf
	})(breaks)
	for _, rest := range [...]formula{gatesShut, breaks} {
		for w := c.solve(rest); w != nil; w = c.solve(rest) {
			if found := c.try(q, w.subject()); found.Verdict == policy.Allow {
				return found
			}
			_, byThatRule := c.decision(chains, w)
			rest = c.and(rest, -byThatRule)
		}
	}
	decision, _ := c.decision(chains, possible)
	return doubted(decision.Rule, "%s", c.whyPossible(q, breaks, possible))
}

// proved finishes the proof for a question to which the solver found no counterexample.
func (c *Comparer) proved(q question, chains []chain, about formula) Proof {
	// The solver's sockets all have a path from the root. An abstract one's name starts with @.
	if strings.HasPrefix(q.name, "network") {
		abstract, _, _ := policy.ParseSubject(q.like, policy.PathKey, "@sandwitness")
		if found := c.try(q, abstract); found.Verdict != policy.Deny {
			return found
		}
	}
	proof := Proof{Decision: policy.Decision{Verdict: policy.Deny}}
	if w := c.solve(about); w != nil {
		denial, _ := c.decision(chains, w)
		proof.Rule = denial.Rule
	}
	return proof
}

// try asks the model itself about one subject. One that the question is not about is denied.
func (c *Comparer) try(q question, subject policy.Subject) Proof {
	if subject.Path != "" && subject.Vnode == 0 {
		subject.Vnode = policy.RegularFile
	}
	if !matches(c.model, q.about, &subject) {
		return Proof{Decision: policy.Decision{Verdict: policy.Deny}}
	}
	decision := c.model.DecideAll(q.needs, &subject)
	decision.Operation = q.like
	return Proof{Decision: decision, Subject: subject}
}

// whyPossible says what a witness rests on that the model does not plainly allow.
func (c *Comparer) whyPossible(q question, breaks formula, w *witness) string {
	var conditions []string
	for _, f := range c.needed(breaks, w) {
		if l := c.leafOf(f); l.Variable != request && l.Variable != unknownVerdict {
			conditions = append(conditions, l.text())
		}
	}
	if len(conditions) > 0 {
		return fmt.Sprintf("%s may be allowed, given %s", q.name, strings.Join(conditions, " and "))
	}
	return fmt.Sprintf("%s may be allowed: %s", q.name, cmp.Or(c.try(q, w.subject()).Why, "that turns on something that the policy does not settle"))
}
