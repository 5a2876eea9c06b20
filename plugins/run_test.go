package plugins

import (
	"errors"
	"fmt"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
)

func TestErrorsNameTheirOutcome(t *testing.T) {
	diagnostic := diag.Errorf(diag.MissingParams, diag.Position{}, "no HOME")
	for want, err := range map[string]error{
		outcomeApplyFailed: errors.New("plain"),
		diag.MissingParams: fmt.Errorf("compile: %w", diagnostic),
		diag.BadPolicy:     &Failure{Outcome: diag.BadPolicy, Err: diagnostic},
	} {
		if got := outcomeOf(asApplyFailure(err), outcomeRunnerFailed); got != want {
			t.Errorf("%v: got %s, want %s", err, got, want)
		}
	}
}
