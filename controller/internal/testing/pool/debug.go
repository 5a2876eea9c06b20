package pool

import (
	"slices"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// Debugging says where workers wait for a debugger.
type Debugging struct {
	AtStart bool
	BreakAt []string
	// Announce tells the user of a wait. Without it nobody can attach, so the timeout runs on.
	Announce func(*runnerv1.Waiting)
}

func (d Debugging) wanted() bool { return d.AtStart || len(d.BreakAt) > 0 }

// onWaiting announces each wait. Only one that the user asked for suspends the timeout, which
// then stays suspended, as a debugger may hold the worker at any later point.
func (d Debugging) onWaiting(request *runnerv1.RunRequest, suspend func() bool) func(*runnerv1.Waiting) {
	endless := func(port *runnerv1.Port) bool { return port.GetKind() == "debug_wait" && port.SleepMs == nil }
	if d.Announce == nil {
		return nil
	}
	return func(waiting *runnerv1.Waiting) {
		askedFor := d.wanted() || slices.ContainsFunc(request.GetPorts(), endless)
		if askedFor && waiting.SleepMs == nil {
			suspend()
		}
		d.Announce(waiting)
	}
}

// runnerMode makes the debuggable runner the default for debugging a profile.
func runnerMode(specimen *specimens.Specimen, options Options) string {
	named := options.Runner + options.RunnerMode + specimen.Runner.Mode + specimen.Runner.ID + specimen.Runner.Service
	if named == "" && options.Debugging.wanted() && formatOf(specimen) == "sbpl" {
		return "debuggable"
	}
	return options.RunnerMode
}
