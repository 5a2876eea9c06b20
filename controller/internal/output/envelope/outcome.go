package envelope

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// An Outcome is a value of normalized_outcome. A runner may name others.
type Outcome string

// The outcomes that the controller names.
const (
	OK                  Outcome = "ok"
	ExpectationFailed   Outcome = "expectation_failed"
	NothingJudged       Outcome = "nothing_judged"
	BadRequest          Outcome = diag.BadRequest
	BadPolicy           Outcome = diag.BadPolicy
	DeadDeny            Outcome = diag.DeadDeny
	PolicyTooLarge      Outcome = diag.PolicyTooLarge
	SandboxApplyFailed  Outcome = "sandbox_apply_failed"
	RunnerFailed        Outcome = "runner_failed"
	RunnerTimeout       Outcome = "runner_timeout"
	RunnerUntrusted     Outcome = "runner_untrusted"
	MissingEntitlements Outcome = "missing_entitlements"
	NotFound            Outcome = "not_found"
	Interrupted         Outcome = "interrupted"
)

// ExitCode is the status with which a command that ended so exits.
func (o Outcome) ExitCode() int {
	switch o {
	case OK:
		return 0
	case BadRequest, NotFound:
		return 2
	case DeadDeny:
		return 65 // as sandwitness-exec refuses it
	default:
		return 1
	}
}

// Errorf is [fmt.Errorf] for an error that ends a command with this outcome.
func (o Outcome) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &diag.Diagnostic{Code: string(o), Severity: diag.Error, Message: err.Error(), Cause: err}
}

// OutcomeOf returns the code of the outermost diagnostic in err. An error with none,
// such as the flag parser's, is the caller's mistake.
func OutcomeOf(err error) Outcome {
	if err == nil {
		return OK
	}
	if fault, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return Outcome(fault.Code)
	}
	return BadRequest
}

// Stopped returns the error of work that ended because ctx did.
func Stopped(ctx context.Context) error {
	if cause := context.Cause(ctx); OutcomeOf(cause) == RunnerTimeout {
		return cause
	}
	return Interrupted.Errorf("stopped by a signal")
}
