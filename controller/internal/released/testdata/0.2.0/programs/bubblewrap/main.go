// The bubblewrap runner tries a list of bwrap arguments with the same probes
// that try a Seatbelt profile. It uses only the public SDK.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func main() { plugins.Serve(bubblewrap{}) }

type bubblewrap struct{}

func (bubblewrap) Describe() plugins.Description {
	return plugins.Description{Name: "bubblewrap", Version: "1.0.0", Formats: []string{"bwrap"}, Probes: []plugins.Probe{mkfifo()}}
}

func (bubblewrap) Prepare(_ context.Context, job *plugins.Job) (*plugins.Sandbox, error) {
	args, err := arguments(job.Request.GetPolicy())
	if err != nil {
		return nil, &plugins.Failure{Outcome: "bad_policy", Err: err}
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, err
	}
	return &plugins.Sandbox{
		Fidelity: runnerv1.Fidelity_FIDELITY_NATIVE,
		// Namespaces refuse by hiding things. The control tells that from what is really absent.
		DenialErrnos: []syscall.Errno{
			syscall.EROFS, syscall.ENOENT, syscall.EACCES, syscall.EPERM,
			syscall.ESRCH, syscall.ECONNREFUSED, syscall.ENETUNREACH,
		},
		Wrap: func(cmd *exec.Cmd) error {
			cmd.Path, cmd.Args = bwrap, slices.Concat([]string{bwrap, "--die-with-parent"}, args, []string{"--"}, cmd.Args)
			return nil
		},
	}, nil
}

// Apply has nothing left to do, as bwrap started the worker.
func (bubblewrap) Apply(*plugins.Worker) error { return nil }

// arguments reads the options, because variables are substituted there and not in a source.
func arguments(policy *runnerv1.Policy) ([]string, error) {
	const form = "a bwrap policy is options: {args: [STRING, ...]}"
	if len(policy.GetSources()) > 0 || policy.GetOptionsJson() == "" {
		return nil, fmt.Errorf("%s, with no source", form)
	}
	var options struct{ Args []string }
	decoder := json.NewDecoder(strings.NewReader(policy.GetOptionsJson()))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&options); err != nil {
		return nil, fmt.Errorf("%s: %w", form, err)
	}
	return options.Args, nil
}
