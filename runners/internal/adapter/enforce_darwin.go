package adapter

import (
	"errors"
	"os"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

// observe adds what macOS itself says of each step.
func observe(plan *launch.Plan, m *model, options *runnerv1.RunOptions, sandbox *plugins.Sandbox) error {
	if plan.Proxy != nil {
		sandbox.Env, sandbox.Close = plan.Proxy.Environ(sandbox.Env), plan.Proxy.Close
		sandbox.Warnings = append(sandbox.Warnings,
			"on macOS the host list is enforced by a proxy, so a step that connects to another machine without it is denied")
	}
	library, err := launch.Library()
	if err != nil {
		return err
	}
	firmlinks, _ := os.ReadFile(seatbelt.FirmlinkTable) // without it that diagnostic is null
	w := &witness{
		model: m, check: library.Check, firmlinks: string(firmlinks), needed: map[string][]probe.Need{},
		logProgram: seatbelt.LogProgram, logLast: options.GetLogLast(), began: time.Now(),
	}
	sandbox.Fidelity, sandbox.Enforcement = runnerv1.Fidelity_FIDELITY_NATIVE, &runnerv1.Enforcement{Mode: "native"}
	sandbox.Predict, sandbox.CollectLog = w.predict, w.collectLog
	sandbox.Attach = func(pid int, _ []byte) (bool, error) {
		w.workers = append(w.workers, int32(pid))
		return library.Sandboxed(pid), nil
	}
	return nil
}

func diagnose(formatName string) []*runnerv1.Facility {
	if formatName == format.Pledge {
		return []*runnerv1.Facility{facility("enforcement", "", errors.New("this runner cannot enforce pledge on macos; --predict answers from the model"))}
	}
	library, err := launch.Library()
	if err == nil && library.Sandboxed(os.Getpid()) {
		err = errors.New("this process is in a sandbox, and macOS allows no second one; run it from a plain terminal")
	}
	_, noLog := os.Stat(seatbelt.LogProgram)
	return []*runnerv1.Facility{facility("libsandbox", "Seatbelt itself", err), facility("unified log", seatbelt.LogProgram, noLog)}
}
