package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

const (
	attemptStep = `id: "s" attempt {kind: "file" action: "open_read" target: "/f"}`
	spawnStep   = `id: "s" attempt {kind: "exec" action: "spawn" target: "/p"}`
	queryStep   = `id: "s" query {operation: "mach-lookup"}`

	succeeded = `attempt {outcome: "ok"} `
	refused   = `attempt {outcome: "open_failed" rc: 1 errno_name: "EPERM"} `
	missing   = `attempt {outcome: "open_failed" rc: 1 errno_name: "ENOENT"} control {errno_name: "ENOENT"} `
	could     = `control {ok: true} `
)

// A trial is a one-step run, with its messages in protobuf's text format.
type trial struct {
	plan, result, log string
	expect            *specimens.Expectation
	modelled          bool
}

func (tr trial) run(t *testing.T) Envelope {
	t.Helper()
	step := &runnerv1.Step{}
	if tr.plan == "" {
		tr.plan = attemptStep
	}
	if err := prototext.Unmarshal([]byte(tr.plan), step); err != nil {
		t.Fatal(err)
	}
	specimen := &specimens.Specimen{Steps: []specimens.Step{{Step: step, Expect: tr.expect}}}
	request := &runnerv1.RunRequest{Steps: []*runnerv1.Step{step}, Options: &runnerv1.RunOptions{PredictOnly: tr.modelled}}
	events := []string{`prepared {denial_errnos: "EPERM"}`, `applied {}`, `step {step_id: "s" ` + tr.result + `}`}
	if tr.modelled {
		events[0] = `prepared {fidelity: FIDELITY_MODELLED}`
	}
	if tr.log != "" {
		events = append(events, `log {`+tr.log+`}`)
	}
	recorder := NewRecorder(specimen, request)
	for _, text := range append(events, `finished {outcome: "ok"}`) {
		if err := recorder.Add(parseEvent(t, text)); err != nil {
			t.Fatal(err)
		}
	}
	run := &Run{}
	return envelope.New("run", run, recorder.Conclude(run, nil))
}

func parseEvent(t *testing.T, text string) *runnerv1.RunResponse {
	t.Helper()
	event := &runnerv1.RunResponse{}
	if err := prototext.Unmarshal([]byte(text), event); err != nil {
		t.Fatal(err)
	}
	return event
}

func show(b *bool) string {
	if b == nil {
		return "null"
	}
	return fmt.Sprint(*b)
}

// Each case is tried under every prediction, which must never sway the verdict.
func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		name, result, log string
		want              Verdict
		reason            string
	}{
		{"success", succeeded, "", Allow, "succeeded"},
		{"success beside a logged denial", succeeded, `step_id: "s"`, Allow, "succeeded"},
		{"denial errno and control", refused + could, "", Deny, "control succeeded"},
		{"denial errno alone", refused, "", Inconclusive, "no control"},
		{"mode bits", refused + `control {errno_name: "EPERM"}`, "", Inconclusive, "without the sandbox too"},
		{"missing file", missing, "", Inconclusive, "ENOENT"},
		{"another errno", `attempt {outcome: "x" errno_name: "EIO"}` + could, "", Inconclusive, "EIO"},
		{"logged denial", missing, `step_id: "s"`, Deny, "logged"},
		{"logged access", missing, `step_id: "s" allowed: true`, Inconclusive, "ENOENT"},
		{"denial of no step", missing, `pid: 1`, Inconclusive, "ENOENT"},
		{"stricter event", refused + could, `step_id: "s" stricter: true message: "why"`, Inconclusive, "why"},
		{"stricter step", refused + could + `stricter: "why"`, "", Inconclusive, "why"},
		{"stricter step, missing file", missing + `stricter: "why"`, "", Inconclusive, "ENOENT"},
		{"stricter step that succeeds", succeeded + `stricter: "why"`, "", Allow, "succeeded"},
		{"deny signal", refused + `deny_signal {count_before: 1 count_after: 2}`, "", Deny, "signal"},
		{"earlier deny signal", refused + `deny_signal {count_before: 1 count_after: 1}`, "", Inconclusive, "no control"},
		{"kr 1100", `attempt {outcome: "lookup_failed" kr: 1100}`, "", Deny, "1100"},
		{"kr 1102", `attempt {outcome: "lookup_failed" kr: 1102}`, "", Allow, "no such service"},
		{"another kr", `attempt {outcome: "lookup_failed" kr: 5}`, "", Inconclusive, "lookup_failed"},
		{"killed by the policy", `attempt {outcome: "killed" signal: "SIGABRT" killed_by_policy: true}`, "", Deny, "SIGABRT"},
		{"killed", `attempt {outcome: "killed" signal: "SIGKILL"}` + could, "", Inconclusive, "SIGKILL"},
		{"unsupported", `attempt {outcome: "unsupported"}`, "", Unsupported, "cannot"},
		{"declined", `not_run: "why"`, "", NotRun, "why"},
		{"no attempt", ``, "", NotRun, "no attempt"},
	} {
		for _, model := range []string{"", " model {decision: DECISION_ALLOW}", " model {decision: DECISION_DENY}"} {
			result := trial{result: c.result + model, log: c.log}.run(t)
			step := result.Data.Result.Steps[0]
			if step.Verdict != c.want || !strings.Contains(step.Reason, c.reason) {
				t.Errorf("%s%s: got %s (%s), want %s (%s)", c.name, model, step.Verdict, step.Reason, c.want, c.reason)
			}
			if result.Result.OK == (c.name == "killed") {
				t.Errorf("%s: the run's result is %+v", c.name, result.Result)
			}
		}
	}
}

func TestDrift(t *testing.T) {
	for result, want := range map[string]string{
		succeeded: "null []",
		succeeded + `model {decision: DECISION_UNKNOWN} check {}`:                      "null []",
		missing + `model {decision: DECISION_ALLOW}`:                                   "null []",
		succeeded + `model {decision: DECISION_ALLOW} check {}`:                        "false []",
		succeeded + `model {decision: DECISION_DENY} check {decision: DECISION_ALLOW}`: "true [model]",
		succeeded + `model {decision: DECISION_ALLOW} check {decision: DECISION_DENY}`: "true [sandbox_check]",
		refused + could + `model {decision: DECISION_ALLOW}`:                           "true [model]",
	} {
		step := trial{result: result}.run(t).Data.Result.Steps[0]
		if got := fmt.Sprint(show(step.Drift), " ", step.DriftFrom); got != want {
			t.Errorf("%s: got %s, want %s", result, got, want)
		}
	}
}

func TestExpectation(t *testing.T) {
	type want = specimens.Expectation
	allow, deny := &want{Verdict: "allow"}, &want{Verdict: "deny"}
	const (
		unsupported = `attempt {outcome: "unsupported"} `
		modelDenies = `model {decision: DECISION_DENY} `
		modelUnsure = `model {decision: DECISION_UNKNOWN} `
	)
	for _, c := range []struct {
		trial
		outcome string
	}{
		{trial{result: succeeded}, "allow null"},
		{trial{result: succeeded, expect: allow}, "allow true"},
		{trial{result: succeeded + modelDenies, expect: deny}, "allow false"},
		{trial{result: missing + modelDenies, expect: deny}, "inconclusive false"},
		{trial{result: missing, expect: &want{ErrnoName: "ENOENT"}}, "inconclusive true"},
		{trial{result: refused + could, expect: &want{Verdict: "deny", ErrnoName: "EROFS"}}, "deny false"},
		{trial{result: refused + could, expect: &want{Outcome: "ok"}}, "deny false"},
		{trial{result: `not_run: "x"` + modelDenies, expect: deny}, "not_run false"},
		{trial{result: unsupported + modelDenies, expect: deny}, "unsupported null"},
		{trial{result: unsupported, expect: &want{Verdict: "unsupported"}}, "unsupported true"},
		{trial{plan: spawnStep, result: `attempt {outcome: "ok" exit_code: 3}`, expect: &want{ExitCode: new(3)}}, "allow true"},
		{trial{plan: spawnStep, result: `attempt {outcome: "ok" signal: "SIGSEGV"}`, expect: &want{ExitCode: new(0)}}, "allow false"},
		{trial{plan: spawnStep, result: refused + could, expect: &want{ExitCode: new(1)}}, "deny false"},
		{trial{plan: queryStep, result: modelDenies, expect: deny}, "not_run true"},
		{trial{plan: queryStep, result: modelDenies + `check {decision: DECISION_ALLOW}`, expect: deny}, "not_run false"},
		{trial{plan: queryStep, result: modelUnsure, expect: deny}, "not_run false"},
		{trial{modelled: true, result: modelDenies, expect: deny}, "deny true"},
		{trial{modelled: true, result: modelDenies, expect: allow}, "deny false"},
		{trial{modelled: true, result: modelUnsure, expect: deny}, "inconclusive false"},
		{trial{modelled: true, result: modelDenies, expect: &want{ErrnoName: "EPERM"}}, "deny null"},
	} {
		result := c.run(t)
		step := result.Data.Result.Steps[0]
		if got := fmt.Sprint(step.Verdict, " ", show(step.Passed)); got != c.outcome {
			t.Errorf("%s expecting %+v: got %s, want %s", c.result, c.expect, got, c.outcome)
		}
		if failed := result.Result.Outcome == envelope.ExpectationFailed; failed != step.Failed() {
			t.Errorf("%s expecting %+v: the run's result is %+v", c.result, c.expect, result.Result)
		}
	}
}

func TestRecorderRefuses(t *testing.T) {
	const attempted = `step {step_id: "s" ` + succeeded + `}`
	for want, events := range map[string][]string{
		"before it had prepared": {attempted},
		"had not applied":        {`prepared {}`, `applied {}`, `worker_started {}`, attempted},
		"twice":                  {`prepared {}`, `prepared {}`},
		"offered predictions":    {`prepared {fidelity: FIDELITY_MODELLED}`},
		"not in the plan":        {`log {step_id: "other"}`},
		"nobody asked":           {`port {}`},
		"without an outcome":     {`finished {}`},
		"after it had finished":  {`finished {outcome: "bad_policy"}`, `prepared {}`},
	} {
		step := &runnerv1.Step{Id: "s"}
		recorder := NewRecorder(&specimens.Specimen{Steps: []specimens.Step{{Step: step}}}, &runnerv1.RunRequest{Steps: []*runnerv1.Step{step}})
		var err error
		for _, event := range events {
			err = recorder.Add(parseEvent(t, event))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", events, err, want)
		}
	}
}

func TestEnvelopeReadsBack(t *testing.T) {
	written := trial{
		result: refused + could + `model {rule {file: "a<b>.sb" line: 2}} check {path_diagnostics {input: "/f"}} deny_signal {}`,
		log:    `step_id: "s" target: "/f"`,
		expect: &specimens.Expectation{Verdict: "allow"},
	}.run(t)
	var buffer bytes.Buffer
	if err := written.Write(&buffer); err != nil {
		t.Fatal(err)
	}
	var read Envelope
	if err := json.Unmarshal(buffer.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	written.Data.Result.Rules, written.Data.Result.Entitlements, written.Result.Err = nil, nil, nil
	if diff := cmp.Diff(written, read); diff != "" {
		t.Error(diff)
	}
}
