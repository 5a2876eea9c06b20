package evidence

import (
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

var fidelities = map[runnerv1.Fidelity]Fidelity{
	runnerv1.Fidelity_FIDELITY_NATIVE:   Native,
	runnerv1.Fidelity_FIDELITY_EMULATED: Emulated,
	runnerv1.Fidelity_FIDELITY_MODELLED: Modelled,
}

// unknown is the prediction of a model that cannot tell.
const unknown = "unknown"

func decisionOf(decision runnerv1.Decision) string {
	switch decision {
	case runnerv1.Decision_DECISION_ALLOW:
		return string(Allow)
	case runnerv1.Decision_DECISION_DENY:
		return string(Deny)
	default:
		return unknown
	}
}

func enforcementOf(e *runnerv1.Enforcement) *Enforcement {
	gapOf := func(gap *runnerv1.Gap) Gap {
		return Gap{Operation: gap.GetOperation(), Reason: text(gap.GetReason())}
	}
	return &Enforcement{
		Mode:          text(e.GetMode()),
		Stricter:      envelope.Map(e.GetStricter(), gapOf),
		Unenforced:    envelope.Map(e.GetUnenforced(), gapOf),
		NotApplicable: envelope.List(e.GetNotApplicable()),
		Layers: envelope.Map(e.GetLayers(), func(layer *runnerv1.Layer) Layer {
			return Layer{Operation: layer.GetOperation(), By: layer.GetBy(), Note: text(layer.GetNote())}
		}),
	}
}

func hardeningOf(h *runnerv1.Hardening) Hardening {
	status := "unavailable"
	if h.GetEnforced() {
		status = "enforced"
	}
	return Hardening{
		Entitlement: h.GetEntitlement(),
		Granted:     h.GetGranted(),
		Mechanism:   text(h.GetMechanism()),
		Status:      status,
		Detail:      text(h.GetDetail()),
	}
}

func probeOf(a *runnerv1.Attempt) *Probe {
	if a == nil {
		return nil
	}
	return &Probe{
		Kind: text(a.Kind), Action: a.Action, Target: text(a.Target), To: text(a.To), Args: envelope.List(a.Args), Dir: text(a.Dir), Shell: a.Shell,
		Extension: extensionOf(a.Extension),
	}
}

func attemptOf(a *runnerv1.AttemptResult, probe *runnerv1.Attempt) *Attempt {
	if a == nil {
		return nil
	}
	attempt := &Attempt{
		RC:             a.Rc,
		ExitCode:       a.ExitCode,
		Errno:          envelope.Nonzero(a.Errno),
		SyscallErrno:   envelope.Nonzero(a.Errno),
		ErrnoName:      text(a.ErrnoName),
		Signal:         text(a.Signal),
		KR:             a.Kr,
		Outcome:        a.Outcome,
		Error:          text(a.Error),
		KilledByPolicy: a.KilledByPolicy,
		NormalizedPath: text(a.NormalizedPath),
		ObservedPath:   text(a.ObservedPath),
		Stdout:         text(a.Stdout),
		Stderr:         text(a.Stderr),
		StdoutTail:     tailOf(a.Stdout, a.StdoutCapture),
		StderrTail:     tailOf(a.Stderr, a.StderrCapture),
	}
	// PolicyWitness repeats rc as exit_code. A program that never exited must
	// not seem to have done so.
	if a.ExitCode == nil && a.Signal == "" && probe.GetKind() != "exec" {
		attempt.ExitCode = new(a.Rc)
	}
	if probe.GetKind() == "file" || a.NormalizedPath != "" {
		attempt.RequestedPath = text(probe.GetTarget())
	}
	return attempt
}

func controlOf(c *runnerv1.Control) *Control {
	if c == nil {
		return nil
	}
	return &Control{OK: c.Ok, Method: text(c.Method), ErrnoName: text(c.ErrnoName), Error: text(c.Error)}
}

func denySignalOf(s *runnerv1.DenySignal) *DenySignal {
	if s == nil {
		return nil
	}
	return &DenySignal{
		Signal:      text(s.Signal),
		CountBefore: s.CountBefore,
		CountAfter:  s.CountAfter,
		Delta:       int64(s.CountAfter) - int64(s.CountBefore),
	}
}

func ruleOf(r *runnerv1.Rule) *Rule {
	if r == nil {
		return nil
	}
	return &Rule{File: text(r.File), Line: envelope.Nonzero(r.Line), Text: text(r.Text)}
}

// Cite returns the record of a compiled rule.
func Cite(r *policy.Rule) *Rule {
	return &Rule{File: text(r.Pos.File), Line: envelope.Nonzero(int32(r.Pos.Line)), Text: text(r.Text)}
}

func modelOf(p *runnerv1.Prediction) *Model {
	if p == nil {
		return nil
	}
	return &Model{
		Outcome:   decisionOf(p.Decision),
		Rule:      ruleOf(p.Rule),
		Operation: text(p.Operation),
		Target:    text(p.Target),
		Note:      text(p.Note),
	}
}

func checkOf(c *runnerv1.CheckResult, workerPID int32) *Check {
	if c == nil {
		return nil
	}
	check := &Check{
		RC:                   c.Rc,
		Outcome:              decisionOf(c.Decision),
		Source:               text(c.Source),
		PID:                  envelope.Nonzero(workerPID),
		Operation:            text(c.Query.GetOperation()),
		Scope:                "post_sandbox",
		FilterKind:           text(c.Query.GetFilterKind()),
		FilterValue:          text(c.Query.GetFilterValue()),
		EffectiveFilterValue: text(c.EffectiveFilterValue),
		FilterTypeID:         c.FilterTypeId,
		Errno:                envelope.Nonzero(c.Errno),
		Error:                text(c.Error),
		Outdated:             c.Outdated,
	}
	if c.Decision == runnerv1.Decision_DECISION_UNSPECIFIED {
		check.Outcome = "error"
	}
	if d := c.PathDiagnostics; d != nil {
		check.PathDiagnostics = &PathDiagnostics{
			Input:            d.Input,
			RealpathResolved: d.RealpathResolved,
			FirmlinkResolved: d.FirmlinkResolved,
			DataVolumeForm:   d.DataVolumeForm,
		}
	}
	return check
}

func logEventOf(e *runnerv1.LogEvent) LogEvent {
	return LogEvent{
		StepID:    text(e.StepId),
		PID:       envelope.Nonzero(e.Pid),
		Process:   text(e.Process),
		Operation: text(e.Operation),
		Path:      text(e.Target),
		Host:      text(e.Host),
		Allowed:   e.Allowed,
		Stricter:  e.Stricter,
		Rule:      ruleOf(e.Rule),
		Message:   text(e.Message),
		RawLine:   text(e.RawLine),
	}
}
