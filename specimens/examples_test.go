package specimens

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/testenv"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestExamplesLoad(t *testing.T) {
	for _, path := range append(glob(t, "examples/*.yaml"), glob(t, "examples/*.json")...) {
		if _, err := Load(path); err != nil {
			t.Error(err)
		}
	}
}

func TestPolicyWitnessSpecimensKeepTheirMeaning(t *testing.T) {
	for _, path := range glob(t, filepath.Join(testenv.Corpus(t), "policywitness", "*.json")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var want struct {
				ID     string `json:"specimen_id"`
				Runner Runner
				Policy struct {
					Source string `json:"sbpl_source"`
				}
				Instrumentation struct{ Ports []*runnerv1.Port }
				Plan            []struct {
					ID      string `json:"step_id"`
					Attempt *runnerv1.Attempt
					Check   struct {
						Operation string
						Filter    struct{ Kind, Value string }
					} `json:"sandbox_check"`
				} `json:"probe_plan"`
			}
			if err := json.Unmarshal(contents(t, path), &want); err != nil {
				t.Fatal(err)
			}
			got, err := Load(path)
			if err != nil {
				t.Fatal(err)
			}
			same(t, want.ID, got.ID)
			same(t, want.Runner, got.Runner)
			same(t, want.Policy.Source, string(got.Policy.Sources[0].Text))
			same(t, want.Instrumentation.Ports, wirePorts(got.Ports))
			same(t, len(want.Plan), len(got.Steps))
			for i, step := range want.Plan {
				query := &runnerv1.Query{Operation: step.Check.Operation, FilterKind: step.Check.Filter.Kind, FilterValue: step.Check.Filter.Value}
				same(t, &runnerv1.Step{Id: step.ID, Attempt: step.Attempt, Query: query}, got.Steps[i].Step)
			}
		})
	}
}

func TestTheManualIsCurrent(t *testing.T) {
	manual := string(contents(t, "../docs/reference/specimens.md"))
	for _, word := range append(stepWords(), load.SectionKeys...) {
		if !strings.Contains(manual, "`"+word+"`") {
			t.Errorf("the manual does not mention %s", word)
		}
	}
}

func wirePorts(ports []Port) (wire []*runnerv1.Port) {
	for _, port := range ports {
		wire = append(wire, port.Port)
	}
	return wire
}
