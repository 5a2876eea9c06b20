package inspect_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

var everyRule = flag.Bool("every-rule", false, "edit every rule of the corpus, and not one in twenty")

// A realProfile has its fragments joined.
type realProfile struct {
	name, text string
	params     map[string]string
}

func realProfiles(t *testing.T) (profiles []realProfile) {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(testenv.Corpus(t), "sbpl", name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n") + "\n"
	}
	// All the fragments of one project together make the largest profile, with the most regexes.
	joined := realProfile{name: "all of agent-safehouse"}
	for _, line := range strings.Split(strings.TrimRight(read("MANIFEST.tsv"), "\n"), "\n")[1:] {
		cells := strings.Split(line, "\t")
		if cells[5] == "broken" {
			continue
		}
		p := realProfile{name: cells[0]}
		for _, name := range append(strings.Fields(cells[6]), p.name) {
			p.text += read(name)
		}
		if err := json.Unmarshal([]byte(cells[7]), &p.params); err != nil {
			t.Fatal(err)
		}
		if profiles = append(profiles, p); strings.HasPrefix(p.name, "agent-safehouse/") {
			joined.text += read(p.name)
		}
	}
	return append(profiles, joined)
}

// ruleOffsets returns where each rule that was evaluated starts.
func (p realProfile) ruleOffsets(t *testing.T) (offsets []int) {
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "p.sb", Text: []byte(p.text)}}, sbpl.Options{OS: "macos", Params: p.params})
	if err != nil {
		t.Fatalf("%s: %v", p.name, err)
	}
	lines := strings.SplitAfter(p.text, "\n")
	for _, rule := range profile.Policy.Rules() {
		if rule.Pos.File == "p.sb" && rule.Modifiers == (policy.Modifiers{}) {
			offsets = append(offsets, len(strings.Join(lines[:rule.Pos.Line-1], ""))+rule.Pos.Column-1)
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// Each rule is deleted, put back, and given the other verdict.
func TestRealProfilesGetExactAnswers(t *testing.T) {
	rules, compared, slowest := 0, 0, time.Duration(0)
	for _, p := range realProfiles(t) {
		for _, at := range p.ruleOffsets(t) {
			if rules++; rules%20 != 0 && !*everyRule {
				continue
			}
			head, other := "(allow", "(deny"
			if strings.HasPrefix(p.text[at:], other) {
				head, other = other, head
			}
			rest, found := strings.CutPrefix(p.text[at:], head)
			if !found {
				t.Fatalf("%s has no rule at %d", p.name, at)
			}
			deleted, flipped := p.text[:at]+"(quote-all"+rest, p.text[:at]+other+rest
			for _, pair := range [][2]string{{p.text, deleted}, {deleted, p.text}, {p.text, flipped}} {
				file := func(text string) sbpl.Source {
					return sbpl.Source{Name: "p.sb", Text: []byte("(macro (quote-all form) #t) " + text)}
				}
				start := time.Now()
				d, err := inspect.Diff(file(pair[0]), file(pair[1]), format.Environment{OS: "macos", Params: p.params}, true)
				if d == nil && pair[1] == flipped {
					continue // It has a modifier that the other verdict refuses.
				}
				if compared, slowest = compared+1, max(slowest, time.Since(start)); d == nil {
					t.Errorf("%s, editing %.60q: %v", p.name, rest, err)
				} else if !d.Exact {
					t.Errorf("%s, editing %.60q: %q", p.name, rest, d.Doubts)
				}
			}
		}
	}
	if t.Logf("%d comparisons; the slowest took %v", compared, slowest); compared < 100 {
		t.Error("that is too few")
	}
}
