package inspect_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

var edits = flag.Int("edits", 400, "how many generated policies to edit")

type generator struct {
	*rand.Rand
	// gates are the few kinds of gate that one policy uses, which keeps the brute force small.
	gates []gate
}

// A gate is something that a rule can be gated on, in all its forms, with each value that tells them apart.
type gate struct {
	filters, tests []string
	values         []func(*world)
}

// A world gives everything a value. The filters that the model does not evaluate are replaced by
// their results, so that the oracle owes nothing to the code under test.
type world struct {
	params       map[string]string
	entitlements map[string]sbpl.Entitlement
	matching     []string
}

func matching(filters ...string) func(*world) {
	return func(w *world) { w.matching = append(w.matching, filters...) }
}

func param(name, value string) func(*world) { return func(w *world) { w.params[name] = value } }

func entitled(e sbpl.Entitlement) func(*world) { return func(w *world) { w.entitlements["e"] = e } }

func listing(values ...string) func(*world) { return entitled(sbpl.Entitlement{Values: values}) }

const (
	extensionA, extensionB      = `(extension "a")`, `(extension "b")`
	callRead, callWrite         = `(syscall-number SYS_read)`, `(syscall-number SYS_write)`
	getFlags, setFlags          = `(fcntl-command F_GETFL)`, `(fcntl-command F_SETFL)`
	xattrA, xattrAB, xattrStart = `(xattr "a")`, `(xattr "ab")`, `(xattr-prefix "a")`
	mode, future                = `(file-mode 4)`, `(future-thing "x")`
)

var unevaluated = regexp.MustCompile(`\((extension|syscall-number|fcntl-command|xattr|xattr-prefix|file-mode|future-thing) [^)]*\)`)

var gates = []gate{
	{filters: []string{extensionA, extensionB}, values: []func(*world){matching(extensionA), matching(extensionB), matching(extensionA, extensionB)}},
	{filters: []string{callRead, callWrite}, values: []func(*world){matching(callRead), matching(callWrite)}},
	{filters: []string{getFlags, setFlags}, values: []func(*world){matching(getFlags), matching(setFlags)}},
	{filters: []string{xattrA, xattrAB, xattrStart}, values: []func(*world){matching(xattrA, xattrStart), matching(xattrAB, xattrStart), matching(xattrStart)}},
	{filters: []string{mode, future}, values: []func(*world){matching(mode), matching(future), matching(mode, future)}},
	{
		filters: []string{
			`(require-entitlement "e")`, `(%entitlement-is-present "e")`, `(require-entitlement "e" (entitlement-value #f))`,
			`(require-entitlement "e" (entitlement-value "v"))`, `(require-entitlement "e" (entitlement-value-prefix "v"))`,
		},
		tests:  []string{`(entitlement "e")`},
		values: []func(*world){entitled(sbpl.Entitlement{Flag: true}), entitled(sbpl.Entitlement{}), listing("v"), listing("vw"), listing("x")},
	},
	{
		tests:  []string{`(param "X")`, `(equal? (param "X") "v")`, `(member (param "X") '("v" "w"))`, `(and (param "X") (string=? "w" (param "X")))`},
		values: []func(*world){param("X", "v"), param("X", "w"), param("X", "x")},
	},
	{tests: []string{`(param "Y")`, `(not (string? (param "Y")))`}, values: []func(*world){param("Y", "1")}},
}

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) filter(depth int) string {
	switch n, on := g.IntN(4+3*min(depth, 1)), pick(g, g.gates...); {
	case n < 2 && len(on.filters) > 0:
		return pick(g, on.filters...)
	case n < 4:
		return pick(g, `(subpath "/a")`, `(subpath "/a/b")`, `(literal "/a")`, `(subpath "/b")`, `(regex #"\.env$")`, `(regex #"^/a/[^/]+$")`)
	case n == 4:
		return "(require-not " + g.filter(depth-1) + ")"
	}
	return "(" + pick(g, "require-all", "require-all", "require-any") + " " + g.filter(depth-1) + " " + g.filter(depth-1) + ")"
}

// paths has one of each class that those filters tell apart.
var paths = []string{"/a", "/a/x", "/a/x.env", "/a/x/y", "/a/x/y.env", "/a/b", "/a/b/x", "/a/b/x.env", "/b", "/b/x.env", "/c", "/c.env"}

// operations has one for each set of rules that can apply. The last is allowed unless a rule names it.
var operations = []policy.Operation{"file-read-data", "file-read-metadata", "file-write-data", "process-exec*", "file-link"}

func (g generator) rule() string {
	operation, filter := pick(g, "file*", "file-read*", "file-read-data", "file-link"), g.filter(2)
	if g.IntN(8) == 0 {
		operation, filter = pick(g, operation, "default"), ""
	}
	rule := fmt.Sprintf("(%s %s %s)", pick(g, "allow", "deny"), operation, filter)
	if on := pick(g, g.gates...); len(on.tests) > 0 && g.IntN(2) == 0 {
		return fmt.Sprintf("(%s %s %s)", pick(g, "when", "when", "unless"), pick(g, on.tests...), rule)
	}
	return rule
}

// A specimen has rules, and if it has a matrix the parameters of its one cell.
type specimen struct {
	rules []string
	cell  map[string]string
}

func (g generator) pair() (before, after specimen) {
	before.rules = []string{pick(g, "(allow default)", "(deny default)")}
	for range 1 + g.IntN(6) {
		before.rules = append(before.rules, g.rule())
	}
	if g.IntN(4) == 0 {
		before.rules = append(before.rules, `(when (equal? (param "CELL") "on") `+g.rule()+`)`)
		before.cell = map[string]string{"CELL": pick(g, "on", "off")}
	}
	after = specimen{slices.Clone(before.rules), before.cell}
	switch i, j := g.IntN(len(after.rules)), g.IntN(len(after.rules)); g.IntN(4 + 2*len(before.cell)) {
	case 0:
		after.rules[i], after.rules[j] = after.rules[j], after.rules[i]
	case 1:
		after.rules[i] = g.rule()
	case 2:
		after.rules = slices.Delete(after.rules, i, i+1)
	case 3:
		after.rules = slices.Insert(after.rules, i+1, g.rule())
	default:
		after.cell = map[string]string{"CELL": pick(g, "on", "off")}
	}
	return before, after
}

func (s specimen) source() string { return "(version 1)\n" + strings.Join(s.rules, "\n") }

func (s specimen) file(t *testing.T) sbpl.Source {
	if s.cell == nil {
		return sbpl.Source{Name: "p.sb", Text: []byte(s.source())}
	}
	text, err := json.Marshal(map[string]any{
		"policy": map[string]any{"source": s.source(), "params": map[string]string{"CELL": "off"}},
		"matrix": map[string]any{"cell": map[string]any{"params": s.cell}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return sbpl.Source{Name: "p.json", Text: text}
}

// allowed answers every request in one world.
func (s specimen) allowed(t *testing.T, values []func(*world), inCell bool) (answers []bool) {
	w := &world{params: map[string]string{}, entitlements: map[string]sbpl.Entitlement{}}
	for _, set := range values {
		set(w)
	}
	if inCell {
		w.params["CELL"] = s.cell["CELL"]
	}
	text := unevaluated.ReplaceAllStringFunc(s.source(), func(filter string) string {
		if slices.Contains(w.matching, filter) {
			return `(subpath "/")`
		}
		return `(literal "/nowhere")`
	})
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "p", Text: []byte(text)}}, sbpl.Options{OS: "linux", Params: w.params, Entitlements: w.entitlements})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, op := range operations {
		for _, path := range paths {
			answers = append(answers, profile.Policy.Decide(op, &policy.Subject{Path: path}).Verdict == policy.Allow)
		}
	}
	return answers
}

// bruteForce tries every request under every value of the gates.
func bruteForce(t *testing.T, before, after specimen, open []gate, values []func(*world)) (widens, tightens bool) {
	if len(open) > 0 {
		for _, value := range append([]func(*world){matching()}, open[0].values...) {
			w, n := bruteForce(t, before, after, open[1:], append(slices.Clip(values), value))
			widens, tightens = widens || w, tightens || n
		}
		return widens, tightens
	}
	for _, inCell := range slices.Compact([]bool{false, before.cell != nil}) {
		was, is := before.allowed(t, values, inCell), after.allowed(t, values, inCell)
		for i := range was {
			widens, tightens = widens || is[i] && !was[i], tightens || was[i] && !is[i]
		}
	}
	return widens, tightens
}

func TestTheGateFailsExactlyTheEditsThatAllowSomethingNew(t *testing.T) {
	counts := map[string]int{}
	for seed := range uint64(*edits) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 2))}
		for _, i := range g.Perm(len(gates))[:1+g.IntN(3)] {
			g.gates = append(g.gates, gates[i])
		}
		before, after := g.pair()
		widens, tightens := bruteForce(t, before, after, g.gates, nil)
		d, err := inspect.Diff(before.file(t), after.file(t), format.Environment{OS: "linux"}, true)
		if d == nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		listsTightening := slices.ContainsFunc(d.Changes, func(c inspect.Change) bool { return !c.NewAccess })
		if !d.Exact || (err != nil) != widens || listsTightening != tightens {
			t.Fatalf("seed %d: the edit widens: %v, and tightens: %v, but diff gives %v with %+v\n%s\n\n%s",
				seed, widens, tightens, err, d, before.file(t).Text, after.file(t).Text)
		}
		plainly, _ := bruteForce(t, specimen{rules: before.rules}, specimen{rules: after.rules}, nil, nil)
		switch {
		case widens && !plainly:
			counts["widen only behind a gate"]++
		case widens:
			counts["widen"]++
		case tightens:
			counts["only tighten"]++
		default:
			counts["change nothing"]++
		}
	}
	for _, kind := range []string{"widen only behind a gate", "widen", "only tighten", "change nothing"} {
		if t.Logf("%d edits %s", counts[kind], kind); counts[kind] < *edits/20 {
			t.Errorf("too few edits %s", kind)
		}
	}
}
