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
	BadRequest          Outcome = "bad_request"
	BadPolicy           Outcome = "bad_policy"
	PolicyTooLarge      Outcome = "policy_too_large"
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
	default:
		return 1
	}
}

// A failure is an error that names its outcome.
type failure struct {
	outcome Outcome
	error
}

func (f failure) Unwrap() error { return f.error }

// Errorf is [fmt.Errorf] for an error that ends a command with this outcome.
func (o Outcome) Errorf(format string, args ...any) error {
	return failure{o, fmt.Errorf(format, args...)}
}

// OutcomeOf returns the outcome that err names. An error that names none, such
// as the flag parser's, is the caller's mistake.
func OutcomeOf(err error) Outcome {
	if err == nil {
		return OK
	}
	if named, ok := errors.AsType[failure](err); ok {
		return named.outcome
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
