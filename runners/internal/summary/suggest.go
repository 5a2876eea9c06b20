package summary

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/shell"
)

// A suggestion is the one thing to do about a cause.
type suggestion struct {
	// step completes "to allow it, ...".
	step string
	// opens names what is dangerous in that.
	opens        []string
	mayOpenProxy bool
}

func (r *Run) suggest(c *cause) suggestion {
	d := &c.last
	operation := string(d.Operation)
	_, notPromise := pledge.Parse(operation)
	_, isSBPL := sbpl.Operation(operation)
	switch {
	case d.Action == policy.Create && d.Subject.Vnode == policy.Directory && r.isTooWide(d.Subject.Path):
		return suggestion{step: "first run " + shell.Join("mkdir", d.Subject.Path)}
	case strings.HasPrefix(operation, "unveil-"):
		return r.suggestUnveil(c)
	case notPromise == nil && r.Advice == Flags:
		return suggestion{step: "add " + operation + " to the profile's promises"}
	case notPromise == nil:
		return suggestion{step: "add " + operation + " to --promises"}
	case !isSBPL:
		return suggestion{step: "run it without --promises"}
	case d.Rule.Pos.File == "--rule": // It comes after what any other flag adds.
		return suggestion{step: "run it without that --rule"}
	case d.Rule.Pos.File == "app run": // Its own denies, which no flag lifts.
		return suggestion{step: "make that change outside the sandbox, as it decides how later runs are confined"}
	case c.need.isForFiles():
		return r.suggestForFiles(c)
	case c.need == toConnect || c.need == toServe:
		return r.suggestForNetwork(c)
	}
	return suggestion{step: r.addRule(c, d.Subject.Filter())}
}

// addFlag is quoted for a shell.
func addFlag(flag string, values ...string) string {
	var words []string
	for _, value := range values {
		words = append(words, flag, value)
	}
	return "add " + shell.Join(words...)
}

// addRule allows a cause's operations wherever one of the filters matches.
func (r *Run) addRule(c *cause, filters ...policy.Filter) string {
	// With no quote mark in its paths, the rule can also go between the quotes of -p.
	printer := syntax.Printer{KeepFixed: true, Path: func(name policy.Text) syntax.Expr {
		return syntax.Expr(strings.ReplaceAll(string(syntax.String(name.Value)), "'", `\x27`))
	}}
	operations := r.operationsFor(c)
	var rest []syntax.Expr
	for _, operation := range operations[1:] {
		rest = append(rest, syntax.Symbol(string(operation)))
	}
	for _, filter := range filters {
		rest = append(rest, printer.Filter(filter))
	}
	rule := string(syntax.Rule(policy.Allow, operations[0], rest...))
	if r.Advice == Flags {
		return addFlag("--rule", rule)
	}
	return "add " + rule
}

// actionsFor lists what a program goes on to do, once its first step is allowed.
var actionsFor = map[need][]policy.Action{
	toRead:  {policy.Read, policy.Stat, policy.Lookup},
	toWrite: {policy.Write, policy.Create, policy.Remove, policy.Chmod, policy.SetTimes, policy.Read, policy.Stat, policy.Lookup},
	toRun:   {policy.Exec, policy.Read, policy.Stat, policy.Lookup},
	toServe: {policy.Bind, policy.Listen},
}

// operationsFor lists those that a rule must name, so that the next run is not denied the next step.
func (r *Run) operationsFor(c *cause) []policy.Operation {
	operations := []policy.Operation{r.overriding(c.last.Operation, c.last.Rule)}
	for _, action := range actionsFor[c.need] {
		for _, needed := range r.Policy.Needs(action) {
			decision := r.Policy.Decide(needed, &c.last.Subject)
			if name := r.overriding(needed, decision.Rule); decision.Verdict != policy.Allow && !slices.Contains(operations, name) {
				operations = append(operations, name)
			}
		}
	}
	return operations
}

// overriding returns the name by which a later rule beats a deny. That is the family of a
// read or a write, unless the deny names the operation itself, which would beat the family.
func (r *Run) overriding(operation policy.Operation, deny *policy.Rule) policy.Operation {
	if family, _ := r.Policy.Parent(operation); deny.Operation != operation && (family == "file-read*" || family == "file-write*") {
		return family
	}
	return operation
}
