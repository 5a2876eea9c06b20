package main

import (
	"context"
	"strconv"
	"syscall"

	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func main() { plugins.Serve(nofile{}) }

type nofile struct{}

func (nofile) Describe() plugins.Description {
	return plugins.Description{Name: "nofile", Version: "1.0.0", Formats: []string{"nofile"}}
}

// Prepare runs once for each specimen, outside the sandbox.
func (nofile) Prepare(_ context.Context, job *plugins.Job) (*plugins.Sandbox, error) {
	return &plugins.Sandbox{
		Fidelity:     runnerv1.Fidelity_FIDELITY_NATIVE,
		DenialErrnos: []syscall.Errno{syscall.EMFILE},
		Payload:      []byte(job.Request.Policy.Params["LIMIT"]),
	}, nil
}

// Apply confines a fresh worker, which then makes the attempts.
func (nofile) Apply(worker *plugins.Worker) error {
	limit, err := strconv.ParseUint(string(worker.Payload), 10, 64)
	if err != nil {
		return &plugins.Failure{Outcome: "bad_policy", Err: err}
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: limit})
}
