package transparency

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

const (
	// A case that differs is run alone, both ways, up to this many times.
	rounds = 20
	// It is a fault once it has failed this often confined, and as often again for
	// each time that it failed unconfined.
	failuresNeeded = 3
	// A rare fault strikes another case each time, and so none again. It shows as
	// this many more cases that differed by chance in one direction than in the other.
	strayLimit = 5
	// Beyond this many faults, cases are listed without being run again.
	faultLimit = 30
)

// A comparison holds a suite's confined run to its unconfined run.
type comparison struct {
	unconfined, confined runFunc
	doors                sideDoors
	logf                 func(format string, args ...any)
}

// faults runs the suite both ways, and describes each thing that is wrong.
func (c comparison) faults() (faults []string) {
	free := c.unconfined()
	if outcomes := slices.Collect(maps.Values(free.outcomes)); !slices.Contains(outcomes, passed) || slices.Contains(outcomes, unfinished) {
		return []string{"the suite does not run to its end unconfined:\n" + free.tail()}
	}
	bound := c.runPastCrashes(free)
	if len(bound.outcomes) == 0 {
		return []string{"the suite does not start confined:\n" + bound.tail()}
	}

	var alike, excused, strays, onlyConfined int
	for _, name := range slices.Sorted(maps.Keys(free.outcomes)) {
		door, listed := c.doors.find(name)
		switch got := bound.outcomes[name]; {
		case free.outcomes[name] != passed:
			if got == passed {
				onlyConfined++
			}
		case got == passed && listed:
			faults = append(faults, fmt.Sprintf("%s no longer differs; take it from under %q in %s", name, door, sideDoorsFile))
		case got == passed:
			alike++
		case listed:
			excused++
		case got == notRun && bound.outcomes[topLevel(name)] == passed:
			// A subtest may be named after a port or a temporary file.
			if !c.hasStableName(name) {
				continue
			}
			fallthrough
		default:
			if len(faults) >= faultLimit {
				faults = append(faults, fmt.Sprintf("%s: %s confined, and was not run again", name, describe(got)))
			} else if fault := c.confirm(name); fault != "" {
				faults = append(faults, fault)
			} else {
				strays++
				c.logf("%s: %s confined, but does not differ when run alone", name, describe(got))
			}
		}
	}
	if strays-onlyConfined >= strayLimit {
		faults = append(faults, fmt.Sprintf("%d cases passed only unconfined and %d only confined, which is more than chance", strays, onlyConfined))
	}
	c.logf("of %d cases, %d pass both ways and %d use a side door", len(free.outcomes), alike, excused)
	return faults
}

// runPastCrashes runs the suite confined, and again for the cases that a crash kept from starting.
func (c comparison) runPastCrashes(free result) result {
	bound := c.confined()
	for known := 0; len(bound.outcomes) > known; {
		known = len(bound.outcomes)
		var left []string
		for _, name := range slices.Sorted(maps.Keys(free.outcomes)) {
			if name == topLevel(name) && free.outcomes[name] == passed && bound.outcomes[name] == notRun {
				left = append(left, name)
			}
		}
		if len(left) > 0 {
			maps.Copy(bound.outcomes, c.confined(left...).outcomes)
		}
	}
	return bound
}

func (c comparison) hasStableName(name string) bool {
	return c.unconfined(topLevel(name)).outcomes[name] != notRun
}

// confirm describes how a case differs when run alone, or returns "" if it does not.
func (c comparison) confirm(name string) string {
	var freeFailures, boundFailures int
	for round := 1; round <= rounds; round++ {
		if c.unconfined(topLevel(name)).outcomes[name] != passed {
			freeFailures++
		}
		bound := c.confined(topLevel(name))
		if bound.outcomes[name] != passed {
			boundFailures++
		}
		needed := failuresNeeded * (1 + freeFailures)
		if boundFailures >= needed {
			return fmt.Sprintf("%s: %s confined, in %d of %d runs alone\n%s", name, describe(bound.outcomes[name]), boundFailures, round, bound.tail())
		}
		if boundFailures+rounds-round < needed {
			break
		}
	}
	return ""
}

func topLevel(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

func describe(o outcome) outcome { return cmp.Or(o, "not run") }

// scripted is a suite in which each case has a letter for each of its runs, over and
// over: it passes, fails, skips, or crashes the suite.
func scripted(scripts map[string]string) runFunc {
	runs := map[string]int{}
	return func(cases ...string) result {
		r := result{outcomes: map[string]outcome{}}
		for _, name := range slices.Sorted(maps.Keys(scripts)) {
			if len(cases) > 0 && !slices.Contains(cases, topLevel(name)) {
				continue
			}
			letter := scripts[name][runs[name]%len(scripts[name])]
			runs[name]++
			r.outcomes[name] = map[byte]outcome{'p': passed, 'f': "FAIL", 's': "SKIP", 'c': unfinished}[letter]
			if letter == 'c' {
				break
			}
		}
		return r
	}
}

func TestComparison(t *testing.T) {
	type cases = map[string]string
	once := "f" + strings.Repeat("p", rounds)
	for name, c := range map[string]struct {
		unconfined, confined cases
		want                 []string
	}{
		"alike":           {cases{"a": "p", "b": "f"}, cases{"a": "p", "b": "s"}, nil},
		"fails":           {cases{"a": "p"}, cases{"a": "f"}, []string{"a: FAIL"}},
		"skips":           {cases{"a": "p"}, cases{"a": "s"}, []string{"a: SKIP"}},
		"subtest skips":   {cases{"a": "p", "a/b": "p"}, cases{"a": "p", "a/b": "s"}, []string{"a/b: SKIP"}},
		"subtest missing": {cases{"a": "p", "a/b": "p"}, cases{"a": "p"}, []string{"a/b: not run"}},
		"crashes":         {cases{"a": "p", "b": "p", "c": "p"}, cases{"a": "c", "b": "p", "c": "f"}, []string{"a: crashed", "c: FAIL"}},
		"fails once":      {cases{"a": "p"}, cases{"a": once}, nil},
		"flaky both ways": {cases{"a": "ppf"}, cases{"a": "fpp"}, nil},
		"one run in five": {cases{"a": "p"}, cases{"a": "fpppp"}, []string{"a: FAIL"}},
		"many fail once": {
			cases{"a": "p", "b": "p", "c": "p", "d": "p", "e": "p"},
			cases{"a": once, "b": once, "c": once, "d": once, "e": once}, []string{"5 cases"},
		},
		"side door":      {cases{"door": "p"}, cases{"door": "f"}, nil},
		"opened door":    {cases{"door": "p"}, cases{"door": "p"}, []string{"door no longer"}},
		"nothing passes": {cases{"a": "f"}, cases{"a": "f"}, []string{"the suite does not run"}},
		"nothing starts": {cases{"a": "p"}, nil, []string{"the suite does not start"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := comparison{scripted(c.unconfined), scripted(c.confined), sideDoors{"do*": "mounts"}, t.Logf}.faults()
			if !slices.EqualFunc(got, c.want, strings.HasPrefix) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
