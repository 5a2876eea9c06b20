package specimens

import (
	"fmt"
	"strings"
	"testing"
)

func TestAListOfTargetsIsAStepForEach(t *testing.T) {
	s := mustParse(t, "s", head+`probe_plan:
- open_read:
    - a
    - b
  expect: deny
- {step_id: mine, attempt: {action: stat, target: [c, d]}, expect: deny}
- {run: [e, f], expect: deny}
`)
	var got []string
	for _, step := range s.Steps {
		attempt := step.Step.Attempt
		got = append(got, fmt.Sprint(step.Step.Id, " ", step.Line-s.Steps[0].Line, " ", attempt.Target, attempt.Args, step.Expect.Verdict))
	}
	same(t, []string{"step-1.1 0 a[]deny", "step-1.2 1 b[]deny", "mine.1 3 c[]deny", "mine.2 3 d[]deny", "step-3 4 e[f]deny"}, got)
}

func TestMistakesInListsAndCommands(t *testing.T) {
	for step, want := range map[string]string{
		"stat: []":    "the list of targets is empty",
		"stat: [[a]]": "a target must be text",
		"{step_id: a, stat: [b]}\n- {step_id: a.1, stat: c}": "duplicate step_id",
		"run: []":                        "run needs a command",
		"{run: a, args: [b]}":            "as one list",
		"{run: a, timeout_ms: 0}":        "at least 1",
		"{spawn: /a, dir: b}":            `spawn takes no "dir"`,
		"{run: a, expect: {stdout: (}}":  "no regular expression",
		"{run: a, expect: {stdout: ''}}": "an empty pattern",
		"{run: a, expect: {denials: }}":  "write [] for none",
		"{run: a, expect: {denials: [{operation: b, host: 192.0.2.1}]}}": "an address goes in target",

		"{stat: a, expect: {stdout: b}}": "no output to search",
	} {
		if _, err := Parse("s", []byte(head+"probe_plan:\n- "+step), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
	half := `{"stat": [` + strings.Repeat(`"a",`, maxSteps/2) + `"a"]}`
	if _, err := Parse("s", []byte(`{"policy": {"source": "x"}, "probe_plan": [`+half+","+half+"]}"), ""); err == nil || !strings.Contains(err.Error(), "100,000 steps") {
		t.Errorf("lists got past the limit on steps: %v", err)
	}
}

func TestCommandsAndCopiesAreWrittenBack(t *testing.T) {
	s := mustParse(t, "s", head+`fixtures: {copy: {a: ../b}}
probe_plan:
- {run: make test, dir: a, timeout_ms: 5, expect: {stdout: ^ok, denials: []}}
- {run: [make], expect: {stderr: b, denials: [{operation: file*, target: c, host: "*.example.org"}]}}
`)
	for _, write := range []func() ([]byte, error){s.JSON, func() ([]byte, error) { return s.YAML(Layout{}) }} {
		text, err := write()
		if err != nil {
			t.Fatal(err)
		}
		again := mustParse(t, "s", string(text))
		same(t, s.Fixtures, again.Fixtures)
		for i, step := range s.Steps {
			same(t, step.Step, again.Steps[i].Step)
			same(t, step.Expect, again.Steps[i].Expect)
		}
	}
}
