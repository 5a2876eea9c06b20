package policy

import (
	"slices"
	"strings"
	"testing"
)

func TestCoverageIsPrecise(t *testing.T) {
	tests := []struct {
		filter        Filter
		dir           string
		below, others Coverage
		anchors       string
		complete      bool
	}{
		{subpath("/"), "/", Always, Always, "", true},
		{subpath("/a"), "/a", Always, Always, "", true},
		{subpath("/a"), "/ab", Never, Never, "", true},
		{subpath("/a/b/c"), "/a", Mixed, Never, "b", true},
		{literal("/a"), "/a", Never, Never, "", true},
		{literal("/a/../b"), "/a", Mixed, Never, "", true},
		{Any{literal("/b"), subpath("/a/c")}, "/", Mixed, Never, "a b", true},
		{All{subpath("/a"), Not{subpath("/a/.git")}}, "/a", Mixed, Always, ".git", true},
		{prefix("/a"), "/ab", Always, Always, "", true},
		{prefix("/a/b"), "/a", Mixed, Mixed, "", false},
		{prefix("/a/b"), "/", Mixed, Never, "a", true},
		{regex(`^/a(/|$)`), "/a", Always, Always, "", true},
		{regex(`^/a(/|$)`), "/", Mixed, Never, "a", true},
		{regex(`^/a/.+$`), "/a", Always, Always, "", true},
		{regex(`^/a/[^/]+$`), "/a/b", Never, Never, "", true},
		{regex(`^/a/[^/]+$`), "/a", Mixed, Mixed, "", false},
		{regex(`^/(usr|opt)/lib`), "/", Mixed, Never, "opt usr", true},
		{regex(`/\.git/`), "/a/.git", Always, Always, "", true},
		{regex(`\.env$`), "/a", Mixed, Mixed, "", false},
		{regex(`^/a/\d`), "/a", Never, Never, "", false},
		{Not{Address{Protocol: "ip", Port: -1}}, "/", Always, Always, "", true},
		{VnodeIs{Directory}, "/", Mixed, Mixed, "", true},
	}
	for _, test := range tests {
		p := policyOf(allow(opRead, test.filter))
		below, others := p.CoversBelow(Read, test.dir), p.CoversOthers(Read, test.dir)
		names, complete := p.Anchors(Read, test.dir)
		if below != test.below || others != test.others || strings.Join(names, " ") != test.anchors || complete != test.complete {
			t.Errorf("%v in %s: below %v, others %v, anchors %q, complete %v", test.filter, test.dir, below, others, names, complete)
		}
	}
}

func TestCovers(t *testing.T) {
	tests := []struct {
		rules []*Rule
		want  Coverage
	}{
		{nil, Never},
		{[]*Rule{allow(opDefault, nil), allow(opData, opaque)}, Always},
		{[]*Rule{allow(opDefault, nil), deny(opData, Fixed{})}, Always},
		{[]*Rule{allow(opDefault, nil), deny(opData, literal("/a"))}, Mixed},
		{[]*Rule{allow(opDefault, nil), deny(opData, opaque)}, Never},
	}
	for i, test := range tests {
		if got := policyOf(test.rules...).Covers(Read); got != test.want {
			t.Errorf("case %d: got %v, want %v", i, got, test.want)
		}
	}
}

func TestReachable(t *testing.T) {
	rules := []*Rule{allow(opDefault, nil), allow(opRead, nil), deny(opRead, nil), allow(opRead, literal("/a")), deny(opData, literal("/b"))}
	got := policyOf(rules...).Reachable(LinkFrom)
	if got[0].Text != "(allow file-link) ; built in" || !slices.Equal(got[1:], []*Rule{rules[4], rules[3], rules[2]}) {
		t.Errorf("got %+v", got)
	}
}
