package specimens

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const twoActors = `actors:
- {actor_id: a, sandbox: {mode: unapplied}, equipment: unentitled}
- {actor_id: b, policy: {source: x, augments: [exec_baseline], params: {P: outer}}, required_entitlements: [e]}
phases:
`

const shortHandOver = twoActors + `- actor_id: a
  actions:
  - {issue: "${WORK}/f", as: t}
  - {transfer: t, to: b}
- actor_id: b
  after_termination: a
  actions:
  - {consume: t, expect: allow, expect_in: {wide: deny}}
  - stat: [/a, /b]
  - release: t
matrix: {wide: {params: {P: inner}}}
`

func parsed(t *testing.T, text string) *Specimen {
	t.Helper()
	s, err := Parse("s", []byte(text), "")
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return s
}

func TestShortExtensionStepsMeanTheLongOnes(t *testing.T) {
	long := parsed(t, twoActors+`- phase_id: phase-1
  actor_id: a
  actions:
  - extension: {operation: issue, family: file, authority: read, target: "${WORK}/f", token_ref: t}
  - extension: {operation: transfer, token_ref: t, recipient: b, delivery_ref: t@b}
- phase_id: phase-2
  actor_id: b
  after_termination: {actor_id: a}
  actions:
  - {extension: {operation: consume, delivery_ref: t@b, handle_ref: t@b.handle}, expect: allow, expect_in: {wide: deny}}
  - {step_id: step-4.1, stat: /a}
  - {step_id: step-4.2, stat: /b}
  - {step_id: step-5, extension: {operation: release, handle_ref: t@b.handle}}
matrix: {wide: {params: {P: inner}}}
`)
	short := parsed(t, shortHandOver)
	if diff := cmp.Diff(long, short, meaning); diff != "" {
		t.Error(diff)
	}
	same(t, "phase-2", short.Steps[4].Step.PhaseId)
	same(t, "a", short.Phases[1].AfterTermination)
	same(t, true, short.Actors[0].Unentitled && short.Actors[0].Policy == nil && short.Policy == nil)
}

func TestPhasesAndActorsReadBack(t *testing.T) {
	for _, text := range []string{shortHandOver, head + "phases: [{actions: [{fork: }]}, {phase_id: last, actions: [{never: network*}]}]"} {
		want := parsed(t, text)
		for _, write := range []func() ([]byte, error){want.JSON, func() ([]byte, error) { return want.YAML(Layout{}) }} {
			written, err := write()
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, parsed(t, string(written)), meaning); diff != "" {
				t.Errorf("%s\n%s", diff, written)
			}
		}
	}
}

func TestACellSetsEachActorsParams(t *testing.T) {
	s := parsed(t, shortHandOver)
	wide := s.In(s.Matrix[0])
	same(t, "inner", wide.Actors[1].Policy.Params["P"])
	same(t, "outer", s.Actors[1].Policy.Params["P"])
	same(t, "deny", wide.Steps[2].Expect.Verdict)
	same(t, true, wide.Policy == nil && wide.Actors[0].Policy == nil)
}

func TestRunnerWinsOverItsOlderSpellings(t *testing.T) {
	const older = head + "runner_mode: byoxpc\nrunner_id: old\nrunner_service: s\nrequired_entitlements: [e]\n"
	same(t, Runner{"byoxpc", "old", "s", []string{"e"}}, parsed(t, older).Runner)
	same(t, Runner{"byoxpc", "new", "s", []string{"f"}}, parsed(t, older+"runner: {id: new, required_entitlements: [f]}").Runner)
}

func TestErrorsInPhasesAndActors(t *testing.T) {
	const (
		phaseOfA = "- {actor_id: a, actions: [{issue: /f, as: t}, {transfer: t, to: b, as: d}]}\n"
		phaseOfB = "- {actor_id: b, actions: [{fork: }]}\n"
		// The first step after it is on line 8.
		stepOfB = twoActors + phaseOfA + "- actor_id: b\n  actions:\n  - "
	)
	for _, test := range []struct{ text, place, want string }{
		{head + "probe_plan: []\nphases: []", "3:9", `both "probe_plan" and "phases"`},
		{head + "phases: []", "2:9", "empty"},
		{head + "phases: [{phase_id: p}]", "2:10", "no actions"},
		{head + "phases:\n- {phase_id: p, actions: [{fork: }]}\n- {phase_id: p, actions: [{fork: }]}", "4:3", "duplicate phase_id"},
		{head + "phases:\n- actions: [{step_id: s, fork: }]\n- actions: [{step_id: s, fork: }]", "4:13", "duplicate step_id"},
		{head + "phases: [{actor_id: a, actions: [{fork: }]}]", "2:21", "declare it under actors"},
		{head + "probe_plan: [{extension: {operation: release}}]", "2:15", "needs actors"},
		{head + "probe_plan: [{attempt: {kind: extension, action: issue}}]", "2:14", "not written as an attempt"},
		{head + twoActors, "1:9", `both "policy" and "actors"`},
		{"actors: []", "1:9", "0 actors"},
		{"actors: [{actor_id: a}]", "1:10", "has no policy"},
		{"actors: [{actor_id: a, sandbox: {mode: apply}}]", "1:33", "no policy to apply"},
		{"actors: [{actor_id: a, sandbox: {mode: unapplied, policy: {source: x}}}]", "1:33", "would be ignored"},
		{"actors: [{actor_id: a, sandbox: {mode: unapplied}, policy: {source: x}}]", "1:33", `both "policy" and "sandbox"`},
		{"actors:\n- &a {actor_id: a, policy: {source: x}}\n- {<<: *a}", "3:3", "duplicate actor_id"},
		{twoActors + "probe_plan: []", "5:13", "actors and no phases"},
		{twoActors + phaseOfB, "2:3", `"a" has no phase`},
		{twoActors + "- actions: [{fork: }]", "5:3", "no actor_id"},
		{twoActors + phaseOfA + phaseOfB + "matrix: {m: {launcher: []}}", "7:24", "cannot replace the launcher"},
		{twoActors + "- {actor_id: a, after_termination: b, actions: [{fork: }]}\n" + phaseOfB, "5:36", "has yet to act"},
		{twoActors + phaseOfB + "- {actor_id: a, after_termination: a, actions: [{fork: }]}", "6:36", "has yet to act"},
		{twoActors + "- {actor_id: a, after_termination: c, actions: [{fork: }]}", "5:36", `no actor "c"`},
		{stepOfB + "consume: e", "8:14", `no earlier step makes the delivery "e"`},
		{stepOfB + "consume: t", "8:14", `"b" has no delivery of it`},
		{stepOfB + "consme: d", "8:5", `did you mean "consume"?`},
		{stepOfB + "{consume: d, as: t}", "8:22", "taken by the token on line 5"},
		{stepOfB + "{consume: d, stat: /a}", "8:18", `unknown key "stat"`},
		{stepOfB + "{transfer: t, to: a}", "8:16", `belongs to "a"`},
		{stepOfB + "consume: d\n  - release: d\n  - release: d", "10:14", "released already, on line 9"},
		{stepOfB + "issue: /f", "8:5", "has no as"},
		{stepOfB + "{issue: f, as: u}", "8:13", "not absolute"},
		{stepOfB + "{issue: /f, as: u, authority: write}", "8:35", "unknown authority"},
		{stepOfB + "{issue: /f, as: u}\n  - {transfer: u, to: c}", "9:23", `no actor "c"`},
		{stepOfB + "extension: {operation: consume, delivery_ref: d}", "8:16", "has no handle_ref"},
		{stepOfB + "extension: {operation: release, token_ref: t}", "8:37", `unknown key "token_ref"`},
	} {
		_, err := Parse("s", []byte(test.text), "")
		fault := asError(t, err)
		if place := fmt.Sprintf("%d:%d", fault.Pos.Line, fault.Pos.Column); place != test.place || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s\ngot %q, want %s and %q", test.text, err, test.place, test.want)
		}
	}
}
