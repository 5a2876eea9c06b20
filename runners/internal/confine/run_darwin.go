package confine

import (
	"errors"

	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

// asBroker takes the part of a process that this command started itself.
func asBroker(args []string) (int, bool) {
	if len(args) != 3 || args[1] != childFlag {
		return 0, false
	}
	return complain("sandwitness-exec", obey(args[2])), true
}

func run(r *request) (int, error) {
	switch {
	case r.log != "":
		return 0, failure{exitUsage, errors.New("--log is for Linux; macOS reports denials in the unified log")}
	case r.record != "":
		return r.recordFromLog()
	}
	plan, program, err := r.prepare(nil)
	switch {
	case err != nil:
		return 0, err
	case plan.Proxy != nil:
		return r.runBehindProxy(plan, program)
	}
	return 0, r.enter(plan, program)
}

// describe has nothing to say, as macOS enforces the whole profile.
func (r *request) describe(*launch.Plan) {}
