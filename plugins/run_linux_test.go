package plugins

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/testenv"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func TestFailedRuns(t *testing.T) {
	for _, c := range []struct{ policy, step, outcome, message string }{
		{"refuse", "fork", outcomeApplyFailed, "refused"},
		{"crash", "fork", outcomeApplyFailed, "(exit status 3): last words"},
		{"", "panic", outcomeRunnerFailed, "a faulty probe"},
		{"", "stat ${NOPE}", diag.BadRequest, `"${NOPE}": the known ones are`},
		{"", "tcp_connect name.invalid:80", diag.BadRequest, "names are not looked up"},
		{"", "socket raw", diag.BadRequest, "unknown socket"},
		{"", "spawn true", diag.BadRequest, "no absolute path"},
		{"", "rename file", diag.BadRequest, `"to"`},
		{"", "chmod file rw", diag.BadRequest, "octal"},
		{"", "signal -1", diag.BadRequest, "unknown process"},
		{"", "read ../x", diag.BadRequest, "dotted name"},
	} {
		got := runWith(t.Context(), t, testBackend{}, request(t, c.policy, c.step), c.outcome)
		if !strings.Contains(got.finished.Error, c.message) || len(got.steps) > 0 {
			t.Errorf("%v: %v after %d steps", c, got.finished, len(got.steps))
		}
	}
	runWith(t.Context(), t, launchWith("/bin/false"), request(t, ""), outcomeRunnerFailed)
}

func TestExistingScratchIsRefusedAndKept(t *testing.T) {
	r, stream := request(t, ""), &record{ctx: t.Context()}
	r.Options.ScratchDir = testenv.Dir(t)
	err := newService(t.Context(), testBackend{}).Run(r, stream)
	if err != nil || stream.finished.Outcome != outcomeRunnerFailed || absent(r.Options.ScratchDir) {
		t.Error(err, stream.finished)
	}
}

func TestFreshWorkerCarriesOn(t *testing.T) {
	steps := runOK(t, request(t, fmt.Sprint("kill ", unix.SYS_MKDIRAT), "wide", "narrow", "mkdir new", "wide", "raise SIGKILL", "mkdir new"))
	if got := steps[2]; got.Attempt.Outcome != outcomeKilled || got.Attempt.Signal != "SIGSYS" || !got.Attempt.KilledByPolicy || !got.Control.Ok {
		t.Errorf("killed by the policy: %v", got)
	}
	if steps[0].Attempt.Outcome != outcomeOK || steps[3].Attempt.GetKr() != 1100 || steps[3].WorkerPid == steps[2].WorkerPid {
		t.Errorf("replay: %v, then %v", steps[0], steps[3])
	}
	if got := steps[4].Attempt; got.Outcome != outcomeKilled || got.Signal != "SIGKILL" || got.KilledByPolicy {
		t.Errorf("killed otherwise: %v", got)
	}
	if !steps[5].Attempt.KilledByPolicy {
		t.Errorf("the third worker is unconfined: %v", steps[5])
	}
}

func TestDenySignalsAreCountedInTheirOwnStep(t *testing.T) {
	plan := slices.Repeat([]string{"raise SIGUSR2", "stat file"}, 200)
	for i, step := range runOK(t, request(t, "", plan...)) {
		got := step.DenySignal
		if got.Signal != "SIGUSR2" || int(got.CountBefore) != (i+1)/2 || int(got.CountAfter) != i/2+1 {
			t.Fatalf("step %d: %v", i, got)
		}
	}
}

func TestEvents(t *testing.T) {
	backend := testBackend{adjust: func(_ *Job, sandbox *Sandbox) {
		var pending []*runnerv1.LogEvent
		sandbox.Predict = func(step *runnerv1.Step, result *runnerv1.StepResult) {
			result.Model = &runnerv1.Prediction{Target: "\xff"}
			if step.Id == "0" {
				pending = []*runnerv1.LogEvent{{}}
			}
		}
		sandbox.Log = func() (events []*runnerv1.LogEvent) {
			events, pending = pending, nil
			return events
		}
	}}
	for predictOnly, want := range map[bool]string{
		false: "prepared port:missing_entitlement port:invalid_phase worker_started applied log:0 step:ok step:unsupported step: finished:captured",
		true:  "prepared port:missing_entitlement port:invalid_phase step: step: step: finished:",
	} {
		r := request(t, "", "stat file", "bootstrap_look_up x")
		r.Steps = append(r.Steps, &runnerv1.Step{Query: &runnerv1.Query{}})
		r.Ports = []*runnerv1.Port{{Kind: "debug_wait"}, {Kind: "debug_wait", Phase: "later"}}
		r.Options.PredictOnly = predictOnly
		stream := runWith(t.Context(), t, backend, r, outcomeOK)
		var got []string
		for _, event := range stream.events {
			message := event.ProtoReflect()
			name := string(message.WhichOneof(message.Descriptor().Oneofs().Get(0)).Name())
			if slices.Contains([]string{"port", "log", "step", "finished"}, name) {
				name += ":" + event.GetPort().GetStatus() + event.GetLog().GetStepId() +
					event.GetStep().GetAttempt().GetOutcome() + event.GetFinished().GetLogCaptureStatus()
			}
			got = append(got, name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got  %v\nwant %s", got, want)
		}
		for _, step := range stream.steps {
			if step.Model == nil {
				t.Errorf("no prediction: %v", step)
			}
		}
	}
}

func TestSubstitutionInThePolicy(t *testing.T) {
	r := request(t, "")
	r.Options.ScratchDir += `"`
	r.Policy.Params = map[string]string{"A": "${WORK}/$${WORK}"}
	r.Policy.OptionsJson = `{"a":"${WORK}"}`
	r.Policy.Sources = append(r.Policy.Sources, &runnerv1.Source{Text: []byte("${WORK}")})
	runOK(t, r)
	if work := r.Options.ScratchDir; r.Policy.Params["A"] != work+"/${WORK}" ||
		r.Policy.OptionsJson != fmt.Sprintf(`{"a":%q}`, work) || string(r.Policy.Sources[1].Text) != "${WORK}" {
		t.Error(r.Policy)
	}
}

func TestCancelEndsAHungStep(t *testing.T) {
	step, await := hang(t)
	ctx, cancel := context.WithCancel(t.Context())
	pid := make(chan string, 1)
	go func() {
		pid <- await()
		cancel()
	}()
	got := runWith(ctx, t, testBackend{}, request(t, "", "stat file", step, "stat file"), outcomeRunnerFailed)
	if len(got.steps) != 1 || !absent("/proc/"+<-pid) {
		t.Errorf("%d steps, or a process is left", len(got.steps))
	}
}

func TestRunsLeaveNothing(t *testing.T) {
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	runOK(t, request(t, ""))
	before := descriptors()
	for range 5 {
		daemon := runOK(t, request(t, "", "tcp_connect ${web}", "raise SIGKILL", "sh setsid sh -c 'sleep 60 & echo $!'"))[2]
		if pid := strings.TrimSpace(daemon.Attempt.Stdout); !absent("/proc/" + pid) {
			t.Errorf("daemon %q is left", pid)
		}
	}
	eventually(t, "the descriptors are closed", func() bool { return descriptors() <= before })
}

func TestBubblewrapAsLauncher(t *testing.T) {
	launcher := []string{testenv.Program(t, "bwrap"), "--ro-bind", "/", "/", "--unshare-all"}
	if output, err := exec.Command(launcher[0], append(launcher[1:], "/bin/true")...).CombinedOutput(); err != nil {
		t.Skipf("bubblewrap cannot make namespaces here: %s", output)
	}
	r := request(t, fmt.Sprint("kill ", unix.SYS_MKDIRAT), "open_read file", "create new", "mkdir new", "signal outside")
	steps := runWith(t.Context(), t, launchWith(launcher...), r, outcomeOK).steps
	if steps[0].Attempt.Outcome != outcomeOK || steps[1].Attempt.ErrnoName != "EROFS" || !steps[1].Control.Ok ||
		!steps[2].Attempt.KilledByPolicy || steps[3].Attempt.ErrnoName != "ESRCH" {
		t.Error(steps)
	}
}

func TestTargetThatIsNotUTF8NeverReachesTheWorkerAltered(t *testing.T) {
	if steps := runWith(t.Context(), t, testBackend{}, request(t, "", "create \xff"), outcomeRunnerFailed).steps; len(steps) > 0 {
		t.Errorf("it was attempted: %v", steps)
	}
}
