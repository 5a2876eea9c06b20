package adapter

import (
	"bytes"
	"encoding/gob"
	"errors"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/openbsd"
)

func enforcePledge(p *pledge.Pledge, request *runnerv1.RunRequest, sandbox *plugins.Sandbox) error {
	if hasLinuxOptions(request.GetOptions()) {
		return errors.New("enforce and allow_unenforced are for Linux: on OpenBSD the kernel enforces all of a pledge")
	}
	var narrowings []pledge.Promises
	for _, step := range request.GetSteps() {
		if attempt := step.GetAttempt(); attempt.GetAction() == narrowing {
			promises, _ := pledge.Parse(attempt.GetTarget()) // the step has been validated
			narrowings = append(narrowings, promises)
		}
	}
	plan := openbsd.ForWorker(p, narrowings)
	// Not JSON, which would alter a path that is not UTF-8.
	var payload bytes.Buffer
	if err := gob.NewEncoder(&payload).Encode(plan); err != nil {
		return err
	}
	sandbox.Fidelity, sandbox.Payload = runnerv1.Fidelity_FIDELITY_NATIVE, payload.Bytes()
	sandbox.Warnings = append(sandbox.Warnings, plan.Warnings...)
	return nil
}

func applyPledge(worker *plugins.Worker) (err error) {
	var plan openbsd.Plan
	if err := gob.NewDecoder(bytes.NewReader(worker.Payload)).Decode(&plan); err != nil {
		return err
	}
	if err := plan.Apply(openbsd.System{}); err != nil {
		return err
	}
	worker.Sandboxed, err = plan.Observe(openbsd.System{})
	return err
}

func narrow(promises pledge.Promises) error { return openbsd.Narrow(openbsd.System{}, promises) }

func diagnosePledge() []*runnerv1.Facility {
	return []*runnerv1.Facility{{
		Name: "enforcement", Available: true,
		Detail: `pledge and unveil, which every OpenBSD has; this back end has only been compiled, so run "sandwitness doctor --conformance"`,
	}}
}
