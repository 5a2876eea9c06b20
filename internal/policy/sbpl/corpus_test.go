package sbpl_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func readFile(tb testing.TB, path ...string) []byte {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		tb.Fatal(err)
	}
	return text
}

type manifestRow struct {
	name, kind, imports string
	sources             []sbpl.Source
	options             sbpl.Options
}

func manifest(tb testing.TB) []manifestRow {
	dir := filepath.Join(testenv.Corpus(tb), "sbpl")
	lines := strings.Split(strings.TrimRight(string(readFile(tb, dir, "MANIFEST.tsv")), "\n"), "\n")
	if len(lines) < 2 {
		tb.Fatal("the manifest is empty")
	}
	var rows []manifestRow
	for _, line := range lines[1:] {
		cells := strings.Split(line, "\t")
		row := manifestRow{name: cells[0], kind: cells[5], imports: cells[8], options: sbpl.Options{OS: "macos"}}
		for _, name := range append(strings.Fields(cells[6]), row.name) {
			row.sources = append(row.sources, sbpl.Source{Name: name, Text: readFile(tb, dir, name)})
		}
		if err := json.Unmarshal([]byte(cells[7]), &row.options.Params); err != nil {
			tb.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestRealProfiles(t *testing.T) {
	for _, row := range manifest(t) {
		t.Run(row.name, func(t *testing.T) {
			profile, err := sbpl.Compile(row.sources, row.options)
			if row.kind == "broken" {
				if err == nil || !strings.Contains(err.Error(), "C++ raw string") {
					t.Fatalf("got %v, want a refusal that names the wrapper", err)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			for _, warning := range profile.Warnings {
				if warning.Code != sbpl.DoubtfulRegex {
					t.Errorf("a name in a real profile is not known: %v", warning)
				}
			}
			if row.imports != "" && (len(profile.Imports) == 0 || profile.Imports[0].Name != row.imports) {
				t.Errorf("imports are %v, want %s first", profile.Imports, row.imports)
			}
			for _, rule := range profile.Policy.Rules() {
				if !strings.HasPrefix(rule.Text, "("+rule.Verdict.String()) || rule.Pos.Line == 0 {
					t.Errorf("%v is not the place of a rule: %s", rule.Pos, rule.Text)
				}
			}
			if len(row.options.Params) > 0 {
				checkAllMissingAreNamed(t, row)
			}
		})
	}
}

// Whatever the profile cannot do without must be named when nothing is given.
func checkAllMissingAreNamed(t *testing.T, row manifestRow) {
	named := refusal(t, row.sources, sbpl.Options{}).ParamsMissing
	params := map[string]string{}
	for _, name := range named {
		params[name] = row.options.Params[name]
		if params[name] == "" {
			t.Errorf("%s is called missing, and the profile compiles without it", name)
		}
	}
	// A count that is missing hides the parameters that it counts.
	for name := range params {
		if strings.HasSuffix(name, "_COUNT") {
			params[name] = "0"
		}
	}
	if _, err := sbpl.Compile(row.sources, sbpl.Options{Params: params}); err != nil {
		t.Errorf("with %v: %v", named, err)
	}
}

func TestVerdictsFromMacs(t *testing.T) {
	for line := range bytes.Lines(readFile(t, testenv.Root(), "controller", "internal", "testing", "recorded", "seatbelt-verdicts.jsonl")) {
		var record struct {
			ID, Profile, Operation, Expect string
			Params                         map[string]string
			Filter                         struct{ Kind, Value string }
		}
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		t.Run(record.ID, func(t *testing.T) {
			profile := compile(t, record.Profile, sbpl.Options{OS: "macos", Params: record.Params})
			got := decide(t, profile, record.Operation, record.Filter.Kind, record.Filter.Value)
			if got.Verdict.String() != record.Expect {
				t.Errorf("got %v by %s (%s), want %s\n%s", got.Verdict, got.Rule.Text, got.Why, record.Expect, line)
			}
		})
	}
}

func decide(t *testing.T, profile *sbpl.Profile, name, kind, value string) policy.Decision {
	t.Helper()
	op, known := sbpl.Operation(name)
	if !known {
		t.Fatalf("unknown operation %s", name)
	}
	subject, _, err := policy.ParseSubject(op, kind, value)
	if err != nil {
		t.Fatal(err)
	}
	return profile.Policy.Decide(op, &subject)
}

func BenchmarkCorpus(b *testing.B) {
	for _, row := range manifest(b) {
		if row.kind != "broken" {
			b.Run(row.name, func(b *testing.B) { benchmarkCompile(b, row.sources, row.options) })
		}
	}
}
