// Package policy is the model of a sandbox policy: an operation and its subject
// go in, and a verdict comes out with the rule that gave it. Front ends compile
// their languages to rules; prediction and enforcement both ask this package.
// It makes no system calls.
//
// Precedence is Seatbelt's, which is not "the last match wins". Each operation,
// wildcards included, has its own rules. To decide one:
//
//  1. Its filtered rules are tried, newest first, and the first match decides.
//  2. Otherwise its newest unfiltered rule decides.
//  3. Otherwise its built-in verdict, if it has one, decides.
//  4. Otherwise its parent is decided in the same way. A root denies.
//
// A host list stands above all that: if there is one, it alone decides the
// outbound traffic that leaves the machine.
//
// A filter matches, does not match, or cannot be evaluated. The last makes the
// verdict Unknown only if the rule's matching would change it.
package policy

import (
	"slices"
	"sync"
)

// A Vocabulary is what a policy language says about its operations.
type Vocabulary struct {
	// Parent returns the wildcard above an operation, or false for a root.
	Parent func(Operation) (Operation, bool)
	// Builtin returns the verdict of an operation that none of its own rules decides.
	Builtin func(Operation) (Verdict, bool)
	// Needs returns the operations that must all be allowed for an action.
	Needs func(Action) []Operation
	// CreateSuffices is set if the open that makes a file needs no leave to read or write it.
	CreateSuffices bool
	// BindCreates is set if binding a unix socket to a path needs Create as well as Bind.
	BindCreates bool
	// Implied are filtered allows that count as older than all of a policy's own rules.
	Implied []*Rule
	// Aliases are the operations that also govern some files.
	Aliases []Alias
	// Precedence, if set, is the language's own account of why one rule beats another.
	Precedence string
}

// Options describe the system that a policy is evaluated for.
type Options struct {
	// CaseInsensitive ignores ASCII case in paths, as macOS does on its default
	// volume. Reports disagree on whether its regexes do, so a verdict that turns
	// on the case of a regex is Unknown.
	// Composed and decomposed Unicode are then equal too.
	CaseInsensitive bool
	// MacOS is set for a Mac, which has firmlinks and only two loopback addresses.
	MacOS bool
}

// A Policy is a compiled set of rules. It is safe for concurrent use.
type Policy struct {
	vocabulary Vocabulary
	options    Options
	rules      []*Rule
	lists      map[Operation]*ruleList
	// hostList is made of hostRules, which are in rules but not in lists. It is nil if there are none.
	hostRules []*Rule
	hostList  *ruleList

	mutex  sync.Mutex
	chains map[Operation]*chain
	// actions spares the broker that lock.
	actions [ActionCount]struct {
		once   sync.Once
		chains []*chain
	}
}

// A ruleList holds the rules that name one operation, oldest first.
type ruleList struct {
	filtered, unfiltered []*Rule

	indexOnce sync.Once
	index     index
}

// A chain is all that can decide one operation: the filtered rules of each list
// in turn, and then the fallback.
type chain struct {
	operation Operation
	lists     []*ruleList
	fallback  *Rule
}

// rules yields the chain's rules, strongest first.
func (c *chain) rules(yield func(*Rule) bool) {
	for _, list := range c.lists {
		for _, rule := range slices.Backward(list.filtered) {
			if !yield(rule) {
				return
			}
		}
	}
	yield(c.fallback)
}

// New returns the policy made of rules, oldest first. They must not change afterwards.
func New(vocabulary Vocabulary, rules []*Rule, options Options) *Policy {
	p := &Policy{vocabulary: vocabulary, options: options, rules: rules, lists: map[Operation]*ruleList{}, chains: map[Operation]*chain{}}
	for _, rule := range rules {
		if _, isEntry := rule.HostPattern(); isEntry {
			p.hostRules = append(p.hostRules, rule)
			continue
		}
		list := p.lists[rule.Operation]
		if list == nil {
			list = &ruleList{}
			p.lists[rule.Operation] = list
		}
		if rule.Filter == nil {
			list.unfiltered = append(list.unfiltered, rule)
		} else {
			list.filtered = append(list.filtered, rule)
		}
	}
	if len(p.hostRules) > 0 {
		p.hostList = newHostList(p.hostRules)
	}
	return p
}

// WithRules returns a policy of the same language and for the same system, made of other rules.
func (p *Policy) WithRules(rules []*Rule) *Policy { return New(p.vocabulary, rules, p.options) }

// Rules returns the rules, oldest first.
func (p *Policy) Rules() []*Rule { return p.rules }

// Needs returns the operations that must all be allowed for an action.
func (p *Policy) Needs(action Action) []Operation { return p.vocabulary.Needs(action) }

// BindCreates is as in [Vocabulary].
func (p *Policy) BindCreates() bool { return p.vocabulary.BindCreates }

// Parent returns the wildcard above an operation, or false for a root.
func (p *Policy) Parent(op Operation) (Operation, bool) { return p.vocabulary.Parent(op) }

func (p *Policy) chainOf(op Operation) *chain {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.chains[op] == nil {
		p.chains[op] = p.newChain(op)
		p.addImplied(p.chains[op])
		p.addAliases(p.chains[op])
	}
	return p.chains[op]
}

// addImplied puts an operation's implied rule after its own filtered ones, unless the chain only allows anyway.
func (p *Policy) addImplied(c *chain) {
	for _, implied := range p.vocabulary.Implied {
		if implied.Operation != c.operation || !slices.ContainsFunc(slices.Collect(c.rules), func(r *Rule) bool { return r.Verdict != Allow }) {
			continue
		}
		at := 0
		if len(c.lists) > 0 && c.lists[0] == p.lists[c.operation] {
			at = 1
		}
		c.lists = slices.Insert(c.lists, at, &ruleList{filtered: []*Rule{implied}})
	}
}

func (p *Policy) newChain(op Operation) *chain {
	c := &chain{operation: op}
	if op == Outbound && p.NamesHosts() {
		c.lists = append(c.lists, p.hostList)
	}
	for {
		if list := p.lists[op]; list != nil {
			if len(list.filtered) > 0 {
				c.lists = append(c.lists, list)
			}
			if n := len(list.unfiltered); n > 0 {
				c.fallback = list.unfiltered[n-1]
				return c
			}
		}
		if verdict, ok := p.vocabulary.Builtin(op); ok {
			c.fallback = builtinRule(verdict, op)
			return c
		}
		parent, ok := p.vocabulary.Parent(op)
		if !ok {
			c.fallback = builtinRule(Deny, op)
			return c
		}
		op = parent
	}
}

func (p *Policy) chainsOf(action Action) []*chain {
	entry := &p.actions[action]
	entry.once.Do(func() {
		for _, op := range p.Needs(action) {
			entry.chains = append(entry.chains, p.chainOf(op))
		}
	})
	return entry.chains
}
