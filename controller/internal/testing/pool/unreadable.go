package pool

import (
	"errors"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/diag"
)

// Unreadable gives the error of reading a specimen, if there is one, its outcome.
func Unreadable(err error) error {
	if fault, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return envelope.Outcome(fault.Code).Errorf("%w", err)
	}
	return err
}
