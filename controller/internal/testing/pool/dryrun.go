package pool

import (
	"context"
	"errors"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// DryRun applies a policy in a worker that attempts nothing, to learn how this
// machine enforces it. What would go unenforced is listed, not refused.
func DryRun(ctx context.Context, policy *runnerv1.Policy, options Options) (*evidence.Enforcement, error) {
	// A command that only reads a specimen must not run a program that the specimen names.
	if len(policy.GetLauncher()) > 0 {
		return &evidence.Enforcement{Mode: "launcher", Stricter: []evidence.Gap{}, Unenforced: []evidence.Gap{}, NotApplicable: []string{}, Layers: []evidence.Layer{
			{Operation: "default", By: "launcher", Note: "it was not started; \"sandwitness run\" shows what it enforces"},
		}}, nil
	}
	var pool Pool
	defer pool.Close()
	options.AllowUnenforced, options.NoLogCapture, options.Timeout = []string{"*"}, true, time.Minute
	run := pool.Run(ctx, &specimens.Specimen{ID: "check", Policy: policy}, options)
	if !run.Result.OK {
		return nil, errors.New(string(run.Result.Error))
	}
	return run.Data.Result.Enforcement, nil
}
