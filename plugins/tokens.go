package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// The kind of an extension step, and its actions.
const (
	extensionKind  = "extension"
	actionIssue    = "issue"
	actionTransfer = "transfer"
	actionConsume  = "consume"
	actionRelease  = "release"
)

var extensionActions = []string{actionIssue, actionTransfer, actionConsume, actionRelease}

// A token is an issued extension. Its secret goes to workers and never to the controller.
type token struct {
	// ref is the specimen's name for it, as a token, a delivery or a handle.
	ref    string
	grant  Grant
	secret string
	// handle is set once it is consumed.
	handle int64
	// unsupported is set if a sandbox could not issue or consume it, and says why. Each later step on it is then unsupported too.
	unsupported string
}

// A wallet holds the tokens of one actor.
type wallet struct{ issued, delivered, consumed []token }

// An extensionCall is one call of [Extensions].
type extensionCall struct {
	Action              string
	Class, Path, Secret []byte
	Handle              int64
}

// perform returns the result, and what an issue or a consume gave.
func (c *extensionCall) perform(extensions Extensions) (reply workerReply) {
	probe := Probe{Action: c.Action, Attempt: func(*Call) (err error) {
		var secret string
		switch {
		case extensions == nil:
			err = fmt.Errorf("this sandbox has no extensions: %w", errors.ErrUnsupported)
		case c.Action == actionIssue:
			secret, err = extensions.Issue(Grant{Class: string(c.Class), Path: string(c.Path)})
		case c.Action == actionConsume:
			reply.Handle, err = extensions.Consume(string(c.Secret))
		default:
			err = extensions.Release(c.Handle)
		}
		reply.Secret = []byte(secret)
		return err
	}}
	reply.Attempt = &runnerv1.AttemptResult{}
	probe.attempt(&Call{Result: reply.Attempt})
	if len(c.Secret) > 0 {
		reply.Attempt.Error = strings.ReplaceAll(reply.Attempt.Error, string(c.Secret), "the token")
	}
	return reply
}

// validateExtension refuses a step that no actor could take.
func (r *run) validateExtension(attempt *runnerv1.Attempt) error {
	switch written := attempt.GetExtension(); {
	case !slices.Contains(extensionActions, attempt.Action):
		return errors.New("an extension is only issued, transferred, consumed or released")
	case attempt.Action == actionIssue && (written.Family != "file" || policy.ClassOf(written.Authority) == ""):
		return errors.New("the family must be file, and the authority read or read_write")
	case attempt.Action == actionIssue && !filepath.IsAbs(attempt.Target):
		return fmt.Errorf("the target %q is not an absolute path", attempt.Target)
	case attempt.Action == actionTransfer && r.runOf(written.Recipient) == nil:
		return fmt.Errorf("there is no actor %q", written.Recipient)
	}
	return nil
}

// runExtension takes an extension step, and moves its token unless the step fails.
func (r *run) runExtension(ctx context.Context, step *runnerv1.Step) (*runnerv1.StepResult, error) {
	attempt, refs := step.GetAttempt(), step.GetAttempt().GetExtension()
	result := &runnerv1.StepResult{StepId: step.GetId(), Step: step}
	subject, missing := r.tokenFor(attempt)
	if missing != "" {
		result.NotRun = fmt.Sprintf("the actor does not have %q, as the step that was to give it did not succeed", missing)
		return result, nil
	}
	if !r.predictOnly() {
		if err := r.ensureWorker(ctx); err != nil {
			return nil, err
		}
	}
	if attempt.Action == actionIssue && r.sandbox.Predict != nil {
		r.sandbox.Predict(step, result)
	} else if r.predictOnly() && attempt.Action != actionIssue {
		result.Model = allowedBecause("no rule decides this step")
	}
	goesOn := result.GetModel().GetDecision() == runnerv1.Decision_DECISION_ALLOW
	if !r.predictOnly() {
		if err := r.attemptExtension(ctx, &subject, result); err != nil {
			return nil, err
		}
		if result.Attempt.Outcome == outcomeUnsupported {
			subject.unsupported = result.Attempt.Error
		}
		goesOn = result.Attempt.Outcome == outcomeOK || subject.unsupported != ""
	}
	if !goesOn {
		return result, nil
	}
	switch attempt.Action {
	case actionIssue:
		subject.ref = refs.TokenRef
		r.issued = append(r.issued, subject)
	case actionTransfer:
		recipient := r.runOf(refs.Recipient)
		subject.ref = refs.DeliveryRef
		recipient.delivered = append(recipient.delivered, subject)
	case actionConsume:
		subject.ref = refs.HandleRef
		r.hold(append(r.consumed, subject))
	case actionRelease:
		r.hold(slices.DeleteFunc(r.consumed, func(t token) bool { return t.ref == subject.ref }))
	}
	return result, nil
}

// tokenFor returns the token that a step is about, or else the ref that the actor lacks.
func (r *run) tokenFor(attempt *runnerv1.Attempt) (_ token, missing string) {
	refs := attempt.GetExtension()
	among, ref := r.issued, refs.TokenRef
	switch attempt.Action {
	case actionIssue:
		return token{grant: Grant{Class: policy.ClassOf(refs.Authority), Path: r.call(attempt).Resolve(attempt.Target)}}, ""
	case actionConsume:
		among, ref = r.delivered, refs.DeliveryRef
	case actionRelease:
		among, ref = r.consumed, refs.HandleRef
	}
	if i := slices.IndexFunc(among, func(t token) bool { return t.ref == ref }); i >= 0 {
		return among[i], ""
	}
	return token{}, cmp.Or(ref, "a token")
}

// attemptExtension fills in the step's evidence, and what the token gains by it.
func (r *run) attemptExtension(ctx context.Context, subject *token, result *runnerv1.StepResult) error {
	attempt := result.GetStep().GetAttempt()
	result.WorkerPid, result.Stricter = int32(r.worker.Pid), cmp.Or(result.Stricter, r.lackedExtension())
	if subject.unsupported != "" {
		result.Attempt = &runnerv1.AttemptResult{Outcome: outcomeUnsupported, Rc: 1, Error: subject.unsupported}
		return nil
	}
	if attempt.Action == actionTransfer {
		result.Attempt = &runnerv1.AttemptResult{Outcome: outcomeOK}
		return nil
	}
	call := &extensionCall{
		Action: attempt.Action, Class: []byte(subject.grant.Class), Path: []byte(attempt.Target), Secret: []byte(subject.secret), Handle: subject.handle,
	}
	reply, err := r.callExtensions(ctx, call)
	if err != nil {
		return err
	}
	result.Attempt, result.DenySignal, subject.handle = reply.Attempt, reply.DenySignal, reply.Handle
	if attempt.Action == actionIssue {
		subject.secret, result.Attempt.NormalizedPath = string(reply.Secret), subject.grant.Path
		if outcome := result.Attempt.Outcome; outcome != outcomeOK && outcome != outcomeUnsupported {
			// Issuing changes nothing, and the token that the control gets is dropped.
			repeated := call.perform(r.description.Extensions).Attempt
			result.Control = &runnerv1.Control{Ok: repeated.Outcome == outcomeOK, Method: "repeated", ErrnoName: repeated.ErrnoName, Error: repeated.Error}
		}
	}
	r.forwardLog(result)
	return nil
}

func (r *run) callExtensions(ctx context.Context, call *extensionCall) (*workerReply, error) {
	if r.launcher != nil || r.sandbox.Extensions != nil {
		return new(call.perform(r.sandbox.Extensions)), nil
	}
	reply, err := r.worker.exchange(order{Extension: call})
	if err != nil {
		return r.worker.fatalStep(ctx)
	}
	if reply.Attempt == nil {
		return nil, errors.New("the worker's result is malformed")
	}
	return reply, nil
}

func (r *run) hold(consumed []token) {
	r.consumed = consumed
	if r.sandbox.Hold == nil {
		return
	}
	var grants []Grant
	for _, held := range consumed {
		if held.unsupported == "" {
			grants = append(grants, held.grant)
		}
	}
	r.sandbox.Hold(grants)
}

// lackedExtension is empty unless the worker would hold an extension that its sandbox does not support.
// A refusal may then be for want of it, and is not the policy's.
func (w *wallet) lackedExtension() string {
	for _, held := range w.consumed {
		if held.unsupported != "" {
			return fmt.Sprintf("the extension %q could not be given: %s", held.ref, held.unsupported)
		}
	}
	return ""
}

// consumeAgain gives a fresh worker the extensions of the one before. Without them its
// denials would be taken for the policy's, so a failure ends the run.
func (r *run) consumeAgain(ctx context.Context) error {
	for i := range r.consumed {
		held := &r.consumed[i]
		if held.unsupported != "" {
			continue
		}
		reply, err := r.callExtensions(ctx, &extensionCall{Action: actionConsume, Secret: []byte(held.secret)})
		if err != nil {
			return err
		}
		if reply.Attempt.Outcome != outcomeOK {
			return asApplyFailure(fmt.Errorf("the worker that held the extension %q has ended, and a fresh one cannot consume it: %s", held.ref, reply.Attempt.Error))
		}
		held.handle = reply.Handle
	}
	return nil
}
