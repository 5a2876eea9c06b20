package adapter

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
)

func enforcePledge(p *pledge.Pledge, request *runnerv1.RunRequest, sandbox *plugins.Sandbox) error {
	least := pledge.Unpledged
	for _, step := range request.GetSteps() {
		if attempt := step.GetAttempt(); attempt.GetAction() == narrowing {
			promises, _ := pledge.Parse(attempt.GetTarget()) // the step has been validated
			least &= promises
		}
	}
	plan, err := linux.PreparePledge(p, least, linux.Options{Mode: request.GetOptions().GetEnforce()})
	if err != nil {
		return err
	}
	e, err := adopt(plan, sandbox)
	if err != nil {
		return err
	}
	sandbox.Log = e.log.drain
	if least&p.Promises&p.ExecPromises != pledge.Unpledged {
		sandbox.Enforcement.Layers = append(sandbox.Enforcement.Layers, &runnerv1.Layer{
			Operation: "promises", By: "seccomp+broker", Note: "recvfd is not checked, as Linux cannot refuse a descriptor that is sent",
		})
	}
	return nil
}

func applyPledge(worker *plugins.Worker) error { return apply(worker) }

func narrow(promises pledge.Promises) error { return linux.Narrow(promises) }

func diagnosePledge() []*runnerv1.Facility {
	return slices.DeleteFunc(diagnose(), func(f *runnerv1.Facility) bool { return f.Name == "kernel mode" })
}
