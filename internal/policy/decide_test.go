package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestPrecedence(t *testing.T) {
	const builtIn = -1
	here, tree, elsewhere := literal("/w/f"), subpath("/w"), literal("/x")
	tests := []struct {
		name    string
		op      Operation
		rules   []*Rule
		want    Verdict
		decider int
	}{
		{"later filtered allow", opData, []*Rule{deny(opData, here), allow(opData, here)}, Allow, 1},
		{"later filtered deny", opData, []*Rule{allow(opData, here), deny(opData, here)}, Deny, 1},
		{"narrower has no priority", opData, []*Rule{deny(opData, here), allow(opData, tree)}, Allow, 1},
		{"later unfiltered", opData, []*Rule{allow(opData, nil), deny(opData, nil)}, Deny, 1},
		{"filtered beats later unfiltered", opData, []*Rule{allow(opData, here), deny(opData, nil)}, Allow, 0},
		{"filtered beats earlier unfiltered", opData, []*Rule{allow(opData, nil), deny(opData, here)}, Deny, 1},
		{"member beats later wildcard", opData, []*Rule{allow(opData, here), deny(opRead, here)}, Allow, 0},
		{"member beats earlier wildcard", opData, []*Rule{allow(opRead, here), deny(opData, here)}, Deny, 1},
		{"unfiltered member beats filtered wildcard", opData, []*Rule{allow(opData, nil), deny(opRead, here)}, Allow, 0},
		{"wildcard when no member matches", opData, []*Rule{allow(opRead, tree), deny(opData, elsewhere)}, Allow, 0},
		{"inner wildcard beats outer", opData, []*Rule{allow(opRead, nil), deny(opFile, here)}, Allow, 0},
		{"default last overrides nothing", opData, []*Rule{deny(opData, here), allow(opDefault, nil)}, Deny, 0},
		{"no default denies", opData, []*Rule{allow(opMetadata, nil)}, Deny, builtIn},
		{"built-in allow", opLink, []*Rule{deny(opFile, nil)}, Allow, builtIn},
		{"built-in deny", opSetID, []*Rule{allow(opDefault, nil)}, Deny, builtIn},
		{"own rule beats built-in", opLink, []*Rule{deny(opLink, here)}, Deny, 0},
		{"a false filter is skipped", opData, []*Rule{allow(opRead, nil), allow(opData, Not{here})}, Allow, 0},
		{"doubt that matters", opData, []*Rule{allow(opRead, nil), deny(opData, opaque)}, Unknown, 1},
		{"doubt with the same verdict", opData, []*Rule{allow(opRead, nil), allow(opData, opaque)}, Allow, 0},
		{"doubt that is outranked", opData, []*Rule{deny(opData, opaque), allow(opData, here)}, Allow, 1},
		{"doubt behind an agreeing one", opData, []*Rule{allow(opData, opaque), deny(opData, opaque)}, Unknown, 0},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := policyOf(test.rules...).Decide(test.op, &Subject{Path: "/w/f"})
			decider := slices.Index(test.rules, got.Rule)
			if got.Verdict != test.want || decider != test.decider || got.Operation != test.op {
				t.Errorf("got %v on %s by rule %d, want %v by rule %d", got.Verdict, got.Operation, decider, test.want, test.decider)
			}
			if decider == builtIn && !strings.HasSuffix(got.Rule.Text, "; built in") {
				t.Errorf("the built-in rule reads %q", got.Rule.Text)
			}
		})
	}
}

func TestBareSubjectSkipsEveryFilter(t *testing.T) {
	p := policyOf(allow(opRead, nil), deny(opData, Not{literal("/x")}), deny(opData, opaque))
	subject := query(t, opData, "none", "")
	if got := p.Explain(opData, &subject); got.Verdict != Allow || len(got.Beaten) != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestLetterCase(t *testing.T) {
	tests := []struct {
		filter      Filter
		path        string
		want        Verdict
		turnsOnCase bool
	}{
		{subpath("/Users"), "/users/a", Allow, true},
		{subpath("/Users"), "/Users/a", Allow, false},
		{literal("/A"), "/a", Allow, true},
		{prefix("/A"), "/ab", Allow, true},
		{literal("/É"), "/é", Allow, true},
		{subpath("/caf\u00e9"), "/cafe\u0301/f", Allow, true},
		{literal("/cafe\u0301"), "/caf\u00e9", Allow, true},
		{subpath("/cafe"), "/caf\u00e9", Deny, false},
		{prefix("/caf\u00e9"), "/cafe\u0301", Unknown, false},
		{regex("^/cafe"), "/caf\u00e9", Unknown, false},
		{regex("^/caf"), "/caf\u00e9", Allow, false},
		{regex(`^/A$`), "/a", Unknown, true},
		{regex(`\.[a-f]nv$`), "/.ENV", Unknown, true},
		{regex(`^/A$`), "/A", Allow, false},
		{regex(`^/A$`), "/b", Deny, false},
	}
	for _, test := range tests {
		p := New(testVocabulary, []*Rule{allow(opData, test.filter)}, Options{CaseInsensitive: true})
		got := p.Decide(opData, &Subject{Path: test.path})
		if got.Verdict != test.want || strings.Contains(got.Why, "letter case") != test.turnsOnCase {
			t.Errorf("%v on %s: got %v (%s), want %v", test.filter, test.path, got.Verdict, got.Why, test.want)
		}
	}
}

func TestJudge(t *testing.T) {
	reporting := allow(opMetadata, nil)
	reporting.Modifiers.Report = true
	tests := []struct {
		action Action
		rules  []*Rule
		want   Verdict
		op     Operation
	}{
		{LinkFrom, nil, Deny, opData},
		{LinkFrom, []*Rule{allow(opData, opaque)}, Deny, opMetadata},
		{LinkFrom, []*Rule{allow(opData, opaque), reporting}, Unknown, opData},
		{LinkFrom, []*Rule{allow(opData, nil), reporting}, Allow, opMetadata},
		{LinkFrom, []*Rule{allow(opRead, nil)}, Allow, opLink},
		{Fork, nil, Allow, ""},
	}
	for i, test := range tests {
		got := policyOf(test.rules...).Judge(test.action, &Subject{Path: "/f"})
		if got.Verdict != test.want || got.Operation != test.op || got.Rule == nil {
			t.Errorf("case %d: got %+v, want %v on %q", i, got, test.want, test.op)
		}
	}
}

func TestExplainSaysWhyEachRuleLost(t *testing.T) {
	rules := []*Rule{
		deny(opData, literal("/w/f")), allow(opData, subpath("/w")), allow(opData, opaque),
		deny(opData, literal("/x")), deny(opData, nil), deny(opRead, subpath("/w")),
	}
	want := []Beaten{
		{rules[2], "same verdict"}, {rules[0], "the last one decides"},
		{rules[4], "with a filter beats one without"}, {rules[5], "the wider file-read*"},
	}
	got := policyOf(rules...).Explain(opData, &Subject{Path: "/w/f"})
	same := func(got, want Beaten) bool { return got.Rule == want.Rule && strings.Contains(got.Why, want.Why) }
	if got.Rule != rules[1] || !slices.EqualFunc(got.Beaten, want, same) {
		t.Errorf("got %+v", got)
	}
	got = policyOf(deny(opFile, nil)).Explain(opLink, &Subject{Path: "/f"})
	if len(got.Beaten) != 1 || !strings.Contains(got.Beaten[0].Why, "built-in verdict") {
		t.Errorf("got %+v", got)
	}
}

func TestHotDecisionsDoNotAllocate(t *testing.T) {
	rules := []*Rule{allow(opRead, subpath("/w")), deny(opData, regex(`\.env$`)), deny(opMetadata, opaque)}
	p := New(testVocabulary, rules, Options{CaseInsensitive: true})
	allocations := testing.AllocsPerRun(10, func() {
		p.Decide(opData, &Subject{Path: "/w/.env"})
		p.Judge(LinkFrom, &Subject{Path: "/w/main.go"})
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestConcurrentFirstUse(t *testing.T) {
	p := policyOf(allow(opRead, subpath("/w")), deny(opData, regex(`[13579]$`)))
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			got := p.Judge(LinkFrom, &Subject{Path: fmt.Sprint("/w/", i)})
			if (got.Verdict == Allow) != (i%2 == 0) {
				t.Errorf("/w/%d: %v", i, got.Verdict)
			}
		})
	}
	group.Wait()
}

func manyPaths(n int, oneRule bool) []*Rule {
	var filters Any
	var rules []*Rule
	for i := range n / 2 {
		filters = append(filters, subpath(fmt.Sprintf("/home/user/src/%d", i)), literal(fmt.Sprintf("/home/user/etc/%d.conf", i)))
	}
	if oneRule {
		return []*Rule{allow(opRead, filters)}
	}
	for _, filter := range filters {
		rules = append(rules, allow(opRead, filter))
	}
	return rules
}

// A decision on 10,000 filters should cost at most three times one on 100.
func BenchmarkDecide(b *testing.B) {
	subjects := []Subject{{Path: "/home/user/src/7/cmd/main.go"}, {Path: "/home/user/etc/42.conf"}, {Path: "/home/user/.ssh/id_ed25519"}}
	for _, oneRule := range []bool{false, true} {
		for _, n := range []int{100, 10_000} {
			b.Run(fmt.Sprintf("filters=%d/oneRule=%v", n, oneRule), func(b *testing.B) {
				p := policyOf(manyPaths(n, oneRule)...)
				p.Decide(opData, &subjects[0])
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					p.Decide(opData, &subjects[i%len(subjects)])
				}
			})
		}
	}
}

func BenchmarkNewAndFirstDecision(b *testing.B) {
	for _, n := range []int{100, 10_000} {
		b.Run(fmt.Sprint("rules=", n), func(b *testing.B) {
			rules := manyPaths(n, false)
			for b.Loop() {
				policyOf(rules...).Decide(opData, &Subject{Path: "/f"})
			}
		})
	}
}
