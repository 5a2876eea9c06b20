package inspect

import (
	"cmp"
	"fmt"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

const (
	maxCases = 1024
	// A step of Scheme takes about as long as this many of the comparer's.
	stepsPerSchemeStep = 4
)

// An exploration compares two policies under each case of the inputs that they branch on.
type exploration struct {
	review.Difference
	comparer  *review.Comparer
	sides     [2]side
	documents [2]format.Document
	envs      [2]format.Environment
	// usual is the old policy with no input set.
	usual *format.Policy
	// variesFallbacks is not set for a format that looks its paths up, and so needs real ones.
	variesFallbacks bool

	// cases are those that have been compared, and sightings their changes, in the order found.
	cases     []inputCase
	sightings []*sighting
	byKey     map[changeKey]*sighting
	// general has the sightings that hold wherever the fallbacks are, by their case, operation and rules.
	general map[changeKey][]*sighting
}

// A sighting is a change, with the numbers of the cases that have it.
type sighting struct {
	review.Change
	cases []int
}

// A changeKey is equal for one change in two cases.
type changeKey struct {
	what     string
	from, to diag.Position
}

func keyOf(c review.Change) changeKey {
	what := fmt.Sprintf("%q %q %q %q %v %v", c.Operation, c.Filter, c.Except, c.Conditions, c.From.Verdict, c.To.Verdict)
	return changeKey{what, c.From.Rule.Pos, c.To.Rule.Pos}
}

// explore fails if either policy does not compile with no input set.
func explore(comparer *review.Comparer, sides [2]side, documents [2]format.Document, envs [2]format.Environment) (*review.Difference, error) {
	e := &exploration{comparer: comparer, sides: sides, documents: documents, envs: envs, byKey: map[changeKey]*sighting{}, general: map[changeKey][]*sighting{}}
	areSettings := true
	for i, document := range documents {
		p, err := sides[i].compile(document, envs[i])
		if err != nil {
			return nil, err
		}
		e.Assumed = append(e.Assumed, assumptions(document, p, envs[i].Params)...)
		e.usual, e.variesFallbacks = cmp.Or(e.usual, p), p.Format.Name == format.SBPL
		areSettings = areSettings && p.Settings != nil
	}
	queue, seen := []inputCase{anyMachine()}, map[string]bool{"": true}
	if areSettings {
		queue = standInCases(envs[1].Params)
	}
	for i := 0; i < len(queue); i++ {
		next, err := e.try(queue[i])
		if err != nil {
			return nil, err
		}
		for _, c := range next {
			if key := c.String(); !seen[key] && len(queue) <= maxCases {
				seen[key], queue = true, append(queue, c)
			}
		}
		if more := i+1 < len(queue); more && (i+1 == maxCases || !comparer.Spend(0)) {
			e.Doubt("there are too many cases of parameters and entitlements to try, such as when %v; fix some with -D or --entitlements", queue[i+1])
			break
		}
	}
	e.listChanges()
	return &e.Difference, nil
}

// try compares the policies in one case, and returns the cases that it leads to.
func (e *exploration) try(c inputCase) (next []inputCase, err error) {
	var compiled [2]*format.Policy
	var faults [2]error
	trials := []*sbpl.Trial{c.trial(), c.trial()}
	for i, trial := range trials {
		env := e.envs[i]
		// One side's cell may fix an entitlement that is varied for the other.
		for name := range env.Entitlements {
			delete(trial.Entitlements, name)
		}
		env.Trial = trial
		if e.variesFallbacks {
			env.Fallbacks = trial.Fallbacks
		} else {
			env.Params = withStandIns(env.Params, trial.Fallbacks, e.documents[i])
		}
		compiled[i], faults[i] = e.sides[i].compile(e.documents[i], env)
		e.comparer.Spend(stepsPerSchemeStep*trial.Steps + sourceBytes(compiled[i]))
	}
	if c.String() == "" && faults[0] == nil {
		e.usual = compiled[0]
	}
	if settled := c.settleEntitlement(trials); settled != nil {
		return settled, nil
	}
	next, assumed, onlyPrefixes := c.prefixTests(trials)
	e.Assumed = append(e.Assumed, assumed...)
	for i, trial := range trials {
		next = append(next, c.neighbours(trial)...)
		if trial.LacksSetup {
			e.Assumed = append(e.Assumed, `the built-in parts get none of the parameters that "app run" supplies`)
		}
		if trial.Opened != "" {
			e.Doubt("the profile looks into the value of %s, which was not tried as a number or a dictionary; fix it with --entitlements", input{trial.Opened, entitlement})
		}
		if trial.Inspected != "" && !onlyPrefixes {
			e.Doubt("%s, so not every value of that was tried; fix it with -D or --entitlements", trial.Inspected)
		} else if faults[i] != nil && (c.String() == "" || mayCompileOtherwise(compiled[i], trial)) {
			fault := &compiled[i].Diagnostics[0]
			e.Doubt("%v: a value that is not fixed could not be tried (%s); fix it with -D or --entitlements", fault.Pos, policy.ShowPlaceholders(fault.Message))
		}
	}
	if compiled[1].Model == nil {
		return next, nil // Nothing runs under a policy that does not compile.
	}
	if faults[0] != nil {
		compiled[0] = e.usual
	}
	found := compiled[0].Compare(compiled[1], e.comparer)
	if found == nil {
		return nil, fmt.Errorf("a policy in %s cannot be compared with one in %s\nhint: run one specimen under each, and compare the envelopes",
			compiled[0].Format.Name, compiled[1].Format.Name)
	}
	e.record(c.asked(trials), found)
	return next, nil
}

func sourceBytes(p *format.Policy) (size int) {
	for _, source := range p.Document.Sources {
		size += len(source.Text)
	}
	for _, imported := range p.Imports {
		size += len(imported.Text)
	}
	return size
}

// mayCompileOtherwise reports whether a policy's failure in a trial may be only ours: a placeholder
// is no port, and a Mac may have an import or a name that we lack.
func mayCompileOtherwise(p *format.Policy, trial *sbpl.Trial) bool {
	fault := p.Diagnostics[0]
	return fault.Code != diag.MissingParams && (trial.Used || p.CannotRun() || trial.LacksName)
}

func (e *exploration) record(c inputCase, found *review.Difference) {
	for _, doubt := range found.Doubts {
		e.Doubt("%s", doubt)
	}
	e.Assumed = append(e.Assumed, found.Assumed...)
	anywhere := c.anywhere().String()
	isGeneral := anywhere == c.String()
	for _, change := range found.Changes {
		key := keyOf(change)
		cause := changeKey{fmt.Sprint(anywhere, change.Operation, change.Widens()), key.from, key.to}
		// What two rules change anywhere is not listed again for each folder that was chosen.
		sightings := e.general[cause]
		if isGeneral || sightings == nil {
			if e.byKey[key] == nil {
				e.byKey[key] = &sighting{Change: change}
				e.sightings = append(e.sightings, e.byKey[key])
			}
			sightings = []*sighting{e.byKey[key]}
		}
		if isGeneral {
			e.general[cause] = append(e.general[cause], sightings...)
		}
		for _, s := range sightings {
			s.cases = append(s.cases, len(e.cases))
		}
	}
	e.cases = append(e.cases, c)
}

// listChanges gives each change the conditions on the inputs under which it holds.
func (e *exploration) listChanges() {
	summaries := map[string][]inputCase{}
	for _, s := range e.sightings {
		key := fmt.Sprint(s.cases)
		if summaries[key] == nil {
			has := make([]bool, len(e.cases))
			for _, i := range s.cases {
				has[i] = true
			}
			summaries[key] = summarise(e.cases, has)
		}
		for _, summary := range summaries[key] {
			change := s.Change
			change.Conditions = append(summary.conditions(e.documents[0].Params, e.documents[1].Params), change.Conditions...)
			e.Changes = append(e.Changes, change)
		}
	}
}
