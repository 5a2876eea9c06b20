package plugins

import (
	"testing"

	"github.com/sandwitness/sandwitness/internal/probe"
)

func TestEachEntryHasOneSystemCall(t *testing.T) {
	calls := systemCalls()
	for entry := range probe.All() {
		call, found := calls[entry.Action]
		switch {
		case entry.InBackEnd && found:
			t.Errorf("%s has a system call here, and its entry says that a back end supplies it", entry.Action)
		case !entry.InBackEnd && (call.Attempt == nil || call.Control == nil):
			t.Errorf("%s has no system call and control in systemCalls", entry.Action)
		}
		delete(calls, entry.Action)
	}
	for action := range calls {
		t.Errorf("%s has no entry in the table of internal/probe", action)
	}
}
