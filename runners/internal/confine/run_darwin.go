package confine

import (
	"errors"

	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

func asBroker([]string) (int, bool) { return 0, false }

func run(r *request) (int, error) {
	switch {
	case r.log != "":
		return 0, failure{exitUsage, errors.New("--log is for Linux; macOS reports denials in the unified log")}
	case r.record != "":
		return r.recordFromLog()
	}
	return r.become(nil)
}

// describe has nothing to say, as macOS enforces the whole profile.
func (r *request) describe(*launch.Plan) {}
