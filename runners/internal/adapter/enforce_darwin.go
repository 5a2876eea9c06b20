package adapter

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt/libsandbox"
)

var system = sync.OnceValues(libsandbox.Open)

func enforce(m *model, options *runnerv1.RunOptions, sandbox *plugins.Sandbox) error {
	if hasLinuxOptions(options) {
		return &plugins.Failure{Outcome: "bad_request", Err: errors.New("--enforce and --allow-unenforced are for Linux; macOS enforces the whole profile")}
	}
	library, err := system()
	if err != nil {
		return err
	}
	profile, err := library.Compile(m.program)
	switch fault := m.program.Fault; {
	case errors.Is(err, libsandbox.ErrRefused) && fault != nil:
		return &plugins.Failure{Outcome: fault.Code, Err: fmt.Errorf("%w; %w", fault, err)}
	case errors.Is(err, libsandbox.ErrRefused):
		return &plugins.Failure{Outcome: diag.BadPolicy, Err: err}
	case err != nil:
		return err
	case fault != nil:
		sandbox.Rules = nil
	}
	library.Free(profile)

	firmlinks, _ := os.ReadFile(seatbelt.FirmlinkTable) // without it that diagnostic is null
	w := &witness{
		model: m, check: library.Check, firmlinks: string(firmlinks), needed: map[string][]probe.Need{},
		logProgram: seatbelt.LogProgram, logLast: options.GetLogLast(), began: time.Now(),
	}
	sandbox.Fidelity, sandbox.Enforcement = runnerv1.Fidelity_FIDELITY_NATIVE, &runnerv1.Enforcement{Mode: "native"}
	sandbox.DenialErrnos, sandbox.DenySignals = refusalsOf(m.policy)
	sandbox.Predict, sandbox.CollectLog = w.predict, w.collectLog
	sandbox.Attach = func(pid int, _ []byte) (bool, error) {
		w.workers = append(w.workers, int32(pid))
		return library.Sandboxed(pid), nil
	}
	sandbox.Payload, err = json.Marshal(m.program)
	return err
}

func apply(worker *plugins.Worker) error {
	var program seatbelt.Program
	if err := json.Unmarshal(worker.Payload, &program); err != nil {
		return err
	}
	library, err := system()
	if err != nil {
		return err
	}
	profile, err := library.Compile(&program)
	if err != nil {
		return err
	}
	return library.Apply(profile)
}

func diagnose() []*runnerv1.Facility {
	library, err := system()
	if err == nil && library.Sandboxed(os.Getpid()) {
		err = errors.New("this process is in a sandbox, and macOS allows no second one; run it from a plain terminal")
	}
	_, noLog := os.Stat(seatbelt.LogProgram)
	return []*runnerv1.Facility{facility("libsandbox", "Seatbelt itself", err), facility("unified log", seatbelt.LogProgram, noLog)}
}
