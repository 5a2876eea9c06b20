package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// openWays returns the ways that the model expects to work, and the advice for them.
// It considers more paths as well as the planner's own.
func openWays(t *testing.T, text string, more ...string) (ways, advice []string) {
	t.Helper()
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "p.sb", Text: []byte(text)}}, sbpl.Options{OS: "linux"})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	planner := newPlanner(profile.Policy)
	for _, name := range more {
		planner.addPath(name, false)
		planner.addPlace(name)
	}
	for _, plan := range planner.plans() {
		if plan.promising {
			ways = append(ways, plan.goal.name+"-by-"+plan.way.name)
			advice = append(advice, plan.advice(planner, &format.Policy{Model: profile.Policy, Profile: profile})...)
		}
	}
	slices.Sort(ways)
	return slices.Compact(ways), advice
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomLeaf(random *rand.Rand) string {
	return pick(random, `(subpath "/w")`, `(subpath "/w/a")`, `(subpath "/w/a/s")`, `(literal "/w/a/f")`, `(literal "/w")`, `(prefix "/w/b")`,
		`(subpath "/t")`, `(subpath "/")`, `(regex #"/\.env$")`, `(regex #"^/w/[^/]+/key$")`, `(regex #"/\.git/hooks")`)
}

func randomFilter(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(3) == 0 {
		return randomLeaf(random)
	}
	form := pick(random, "(require-all %s (require-not %s))", "(require-all %s %s)", "(require-any %s %s)", "(require-not (require-any %s %s))")
	return fmt.Sprintf(form, randomFilter(random, depth-1), randomFilter(random, depth-1))
}

func TestAdviceLeavesNoWayOpen(t *testing.T) {
	unforeseen := []string{"/w/a/s/p/q", "/w/p/key", "/w/a/p/.env", "/w/bb/p/q", "/w/p/.git/hooks/q", "/v/p/.env", "/t/p/q", "/t/p/.env"}
	random, advised := rand.New(rand.NewPCG(1, 2)), 0
	for range 400 {
		// The first rule shows that /w is a directory.
		text := `(version 1) (allow file-test-existence (literal "/w/a"))` + pick(random, "(allow default)", `(deny default) (allow file* (subpath "/t"))`)
		for range 1 + random.IntN(3) {
			operations := pick(random, "file-read*", "file-write*", "file-read* file-write*", "file-read-data", "file-write-data", "network-outbound")
			text += fmt.Sprintf("\n(%s %s %s)", pick(random, "allow", "deny"), operations, randomFilter(random, 2))
		}
		_, advice := openWays(t, text)
		advised += min(len(advice), 1)
		text += "\n; advice\n" + strings.Join(advice, "\n")
		if ways, more := openWays(t, text, unforeseen...); len(ways) > 0 {
			t.Errorf("%s\nleaves %v, with the advice %q", text, ways, more)
		}
	}
	if advised < 50 {
		t.Errorf("only %d profiles needed advice", advised)
	}
}

func TestCarveOutsHaveTheWaysOfDenies(t *testing.T) {
	random, open := rand.New(rand.NewPCG(3, 4)), 0
	for range 100 {
		base := `(version 1) (deny default) (allow file* (subpath "/t"))` + pick(random, "", `(allow file-read* file-write* (subpath "/v"))`)
		operations, other := "file-read*", "file-write*"
		if random.IntN(2) == 0 {
			operations, other = other, operations
		}
		base += fmt.Sprintf(`(allow %s (subpath "/w"))`, other)
		protected := randomLeaf(random)
		denied := fmt.Sprintf(`%s (allow %[2]s (subpath "/w")) (deny %[2]s (require-all (subpath "/w") %s))`, base, operations, protected)
		carved := fmt.Sprintf(`%s (allow %s (require-all (subpath "/w") (require-not %s)))`, base, operations, protected)
		want, _ := openWays(t, denied)
		open += min(len(want), 1)
		if got, _ := openWays(t, carved); !slices.Equal(got, want) {
			t.Errorf("%s has %v, but %s has %v", carved, got, denied, want)
		}
	}
	if open < 30 {
		t.Errorf("only %d profiles had a way", open)
	}
}

// The planner's own paths must show a way whenever one of all the short paths does.
func TestNoAncestorIsOverlooked(t *testing.T) {
	var every []string
	for _, top := range []string{"", "/w", "/v", "/w/p"} {
		for _, dir := range []string{"/a", "/b", "/c"} {
			every = append(every, top+dir+"/keys", top+dir+"/keys/k", top+dir+"/.env")
		}
	}
	random, open, shut := rand.New(rand.NewPCG(5, 6)), 0, 0
	for range 150 {
		pattern := pick(random, "", `/\.env$|`) + pick(random, "^/w", "^/(w|v)", "^(/w)?", "") + pick(random, "/(a|b)", "/[abc]", "/(a|b|c)", "/a") + "/keys" + pick(random, "$", "(/|$)")
		text := fmt.Sprintf(`(version 1) (allow default) (deny file-write* (regex #"%s"))`, pattern)
		for range 1 + random.IntN(4) {
			text += fmt.Sprintf("(deny file-write-unlink %s)", pick(random, `(path-ancestors "/w/a/keys")`, `(path-ancestors "/w/b/keys")`,
				`(path-ancestors "/v/a/keys")`, `(regex #"/[ab]$")`, `(regex #"^/w(/a)?$")`, `(subpath "/w")`))
		}
		want, _ := openWays(t, text, every...)
		if got, _ := openWays(t, text); !slices.Equal(got, want) {
			t.Errorf("%s has %v, but only %v were found", text, want, got)
		}
		if len(want) > 0 {
			open++
		} else {
			shut++
		}
	}
	if open < 10 || shut < 10 {
		t.Errorf("%d profiles had a way, and %d had none", open, shut)
	}
}
