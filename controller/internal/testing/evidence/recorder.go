package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// What a runner may send in one run. Past it, the runner is flooding.
const (
	maxEvents     = 250_000
	eventsPerStep = 16
	maxEventBytes = 512 << 20
)

// A Recorder collects the events of one run, and holds the runner to the protocol.
type Recorder struct {
	// OnWaiting, if set, hears of each worker that waits for a debugger.
	OnWaiting func(*runnerv1.Waiting)

	request *runnerv1.RunRequest
	result  *RunnerResult
	indexOf map[string]int

	roles    []*role
	finished *runnerv1.Finished
	// reported has an entry for each step that the runner has sent so far.
	reported []circumstances
	denials  []LogEvent

	events, bytes int
}

// NewRecorder starts the record of a request that was made from specimen.
func NewRecorder(specimen *specimens.Specimen, request *runnerv1.RunRequest) *Recorder {
	result := &RunnerResult{
		SchemaVersion: 2,
		SpecimenID:    specimen.ID,
		RunKind:       text(specimen.RunKind),
		Warnings:      []string{},
		Steps:         envelope.Map(specimen.Steps, plannedStep),
	}
	if len(specimen.Ports) > 0 {
		result.Instrumentation = &Instrumentation{Version: 1, Ports: envelope.Map(specimen.Ports, plannedPort)}
	}
	indexOf := make(map[string]int, len(result.Steps))
	for i := range result.Steps {
		indexOf[result.Steps[i].ID] = i
		result.Steps[i].ActorID = request.PhaseOf(specimen.Steps[i].Step).GetActorId()
	}
	return &Recorder{request: request, result: result, indexOf: indexOf, roles: envelope.Map(request.ByActor(), newRole)}
}

func plannedStep(planned specimens.Step) Step {
	step := Step{
		ID:         planned.Step.GetId(),
		PhaseID:    planned.Step.GetPhaseId(),
		Line:       envelope.Nonzero(planned.Line),
		Probe:      probeOf(planned.Step.GetAttempt()),
		DriftFrom:  []string{},
		Log:        []LogEvent{},
		Unexpected: []LogEvent{},
	}
	if step.Never = claimOf(planned.Step.GetNever()); step.Never != nil {
		step.Expect = &Expectation{Verdict: text(Deny)}
	}
	if want := planned.Expect; want != nil {
		step.Expect = &Expectation{
			Verdict:   text(want.Verdict),
			ErrnoName: text(want.ErrnoName),
			Outcome:   text(want.Outcome),
			ExitCode:  want.ExitCode,
			Stdout:    text(want.Stdout),
			Stderr:    text(want.Stderr),
			Denials:   denialsOf(want.Denials),
		}
	}
	return step
}

// Warn adds a warning of the controller's own.
func (r *Recorder) Warn(warning string) {
	r.result.Warnings = append(r.result.Warnings, warning)
}

// Add records an event. An error says how the runner broke the protocol, and
// nothing more that it sends can be trusted.
func (r *Recorder) Add(event *runnerv1.RunResponse) error {
	r.events++
	r.bytes += proto.Size(event)
	switch limit := maxEvents + eventsPerStep*len(r.result.Steps); {
	case r.events > limit:
		return fmt.Errorf("it sent more than %d events", limit)
	case r.bytes > maxEventBytes:
		return fmt.Errorf("it sent more than %d MiB of events", maxEventBytes>>20)
	case r.finished != nil:
		return errors.New("it sent an event after it had finished")
	}

	switch event := event.Event.(type) {
	case *runnerv1.RunResponse_Prepared:
		return r.addPrepared(event.Prepared)
	case *runnerv1.RunResponse_WorkerStarted:
		return r.addWorker(event.WorkerStarted)
	case *runnerv1.RunResponse_Applied:
		return r.addApplied(event.Applied)
	case *runnerv1.RunResponse_Step:
		return r.addStep(event.Step)
	case *runnerv1.RunResponse_Log:
		return r.addLog(event.Log)
	case *runnerv1.RunResponse_Port:
		return r.addPort(event.Port)
	case *runnerv1.RunResponse_Waiting:
		if r.OnWaiting != nil {
			r.OnWaiting(event.Waiting)
		}
	case *runnerv1.RunResponse_Finished:
		return r.addFinished(event.Finished)
	}
	return nil
}

func (r *Recorder) addPrepared(prepared *runnerv1.Prepared) error {
	role, err := r.roleOf(prepared.ActorId)
	if err != nil {
		return err
	}
	if role.prepared != nil {
		return errors.New("it prepared the policy twice")
	}
	role.prepared, role.Enforcement = prepared, enforcementOf(prepared.Enforcement)
	r.result.WorkDir = text(prepared.WorkDir)
	for _, warning := range prepared.Warnings {
		if role.ID != "" {
			warning = fmt.Sprintf("actor %q: %s", role.ID, warning)
		}
		r.Warn(warning)
	}
	r.result.Variables = prepared.Variables
	r.result.Rules = append(r.result.Rules, envelope.Map(prepared.Rules, ruleOf)...)
	modelled := role.modelled()
	if modelled && !r.request.GetOptions().GetPredictOnly() {
		return errors.New("it offered predictions where attempts were asked for")
	}
	// Attempts made here must not pass for evidence about another system.
	if system := r.request.GetOptions().GetPredictOs(); system != "" && !modelled {
		return fmt.Errorf("it offered attempts where predictions for %s were asked for", system)
	} else if modelled {
		r.result.ModelledFor = text(system)
	}
	return nil
}

func (r *Recorder) addWorker(started *runnerv1.WorkerStarted) error {
	role, err := r.roleOf(started.ActorId)
	if err == nil {
		role.applied, role.PID = false, cmp.Or(role.PID, envelope.Nonzero(started.Pid))
	}
	return err
}

func (r *Recorder) addApplied(applied *runnerv1.Applied) error {
	role, err := r.roleOf(applied.ActorId)
	if err != nil {
		return err
	}
	role.applied, role.Hardening = true, envelope.Map(applied.Hardening, hardeningOf)
	// Once one worker was seen outside the sandbox, later ones cannot make this true again.
	if seen := role.SandboxedAfterApply; seen == nil || *seen {
		role.SandboxedAfterApply = applied.Sandboxed
	}
	return nil
}

func (r *Recorder) addStep(reported *runnerv1.StepResult) error {
	index, known := r.indexOf[reported.StepId]
	switch next := len(r.reported); {
	case !known:
		return fmt.Errorf("it reported step %.80q, which is not in the plan", reported.StepId)
	case index < next:
		return fmt.Errorf("it reported step %q twice", reported.StepId)
	case index > next:
		return fmt.Errorf("it reported step %q before step %q", reported.StepId, r.result.Steps[next].ID)
	}
	role, err := r.roleOf(r.result.Steps[index].ActorID)
	switch {
	case err != nil:
		return err
	case role.prepared == nil:
		return fmt.Errorf("it reported step %q before it had prepared the policy", reported.StepId)
	case reported.Attempt != nil && reported.Attempt.Outcome != outcomeUnsupported && !role.applied:
		return fmt.Errorf("it attempted step %q in a worker that had not applied the policy", reported.StepId)
	}

	step := &r.result.Steps[index]
	probe := r.request.Steps[index].GetAttempt()
	if probe != nil {
		probe = cmp.Or(reported.Step.GetAttempt(), probe)
	}
	if step.Never != nil {
		step.Never, probe = cmp.Or(claimOf(reported.Step.GetNever()), step.Never), reported.Proof.GetAttempt()
	}
	step.WorkerPID = envelope.Nonzero(reported.WorkerPid)
	step.Probe = probeOf(probe)
	step.Attempt = attemptOf(reported.Attempt, probe)
	step.DenySignal = denySignalOf(reported.DenySignal)
	step.Control = controlOf(reported.Control)
	step.Check = checkOf(reported.Check, reported.WorkerPid)
	step.LogComplete = reported.LogComplete
	step.Model = modelOf(reported.Model)
	r.reported = append(r.reported, circumstances{
		modelled:     role.modelled(),
		launched:     role.launched(),
		denialErrnos: role.prepared.DenialErrnos,
		notRun:       reported.NotRun,
		stricter:     reported.Stricter,
		proof:        reported.Proof,
		unenforced:   role.Enforcement.Unenforced,
		variables:    role.prepared.Variables,
		outputFaults: searchOutput(step.Expect, reported.Attempt, role.prepared.Variables),
	})
	return nil
}

func (r *Recorder) addLog(reported *runnerv1.LogEvent) error {
	event := logEventOf(reported)
	if reported.StepId != "" {
		index, known := r.indexOf[reported.StepId]
		if !known {
			return fmt.Errorf("it logged an event for step %.80q, which is not in the plan", reported.StepId)
		}
		step := &r.result.Steps[index]
		step.Log = append(step.Log, event)
	}
	if !event.Allowed {
		r.denials = append(r.denials, event)
	}
	return nil
}

func (r *Recorder) addPort(reported *runnerv1.PortResult) error {
	if uint64(reported.Index) >= uint64(len(r.result.Ports())) {
		return fmt.Errorf("it reported port %d, which nobody asked for", reported.Index)
	}
	port := &r.result.Instrumentation.Ports[reported.Index]
	port.Status = reported.Status
	port.Error = text(reported.Error)
	port.ErrnoName = text(reported.ErrnoName)
	port.Detail = text(reported.Detail)
	port.Environment = reported.Environment
	return nil
}

func (r *Recorder) addFinished(finished *runnerv1.Finished) error {
	switch outcome := envelope.Outcome(finished.Outcome); {
	case outcome == "":
		return errors.New("it finished without an outcome")
	case outcome == envelope.OK && slices.ContainsFunc(r.roles, func(role *role) bool { return role.prepared == nil }):
		return errors.New(`it finished "ok" without preparing the policy`)
	case outcome == envelope.OK && len(r.reported) < len(r.result.Steps):
		return fmt.Errorf(`it finished "ok" after %d of %d steps`, len(r.reported), len(r.result.Steps))
	}
	r.finished = finished
	return nil
}
