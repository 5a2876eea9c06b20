package confine

import (
	"errors"

	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

func asBroker([]string) (int, bool) { return 0, false }

func run(r *request) (int, error) {
	if r.log != "" || r.record != "" {
		return 0, failure{exitUsage, errors.New("--log and --record have no meaning on OpenBSD")}
	}
	return r.become(nil)
}

// describe lists the unveils, which include those that the loader needs.
func (r *request) describe(plan *launch.Plan) {
	for _, u := range plan.Calls.Unveil {
		if r.verbose {
			r.say("unveil %s:%s", u.Letters, u.Path)
		}
	}
}
