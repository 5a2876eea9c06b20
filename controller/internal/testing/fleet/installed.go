package fleet

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/signing"
	"github.com/sandwitness/sandwitness/specimens"
)

// selection lays the options over what the specimen asks for. A mode that is no
// kind of installed runner is the name of a built-in one.
func selection(asked specimens.Runner, options Options) registry.Selector {
	kindOf := func(mode string) signing.Kind {
		if kind := signing.Kind(mode); kind == signing.Bundle || kind == signing.Binary {
			return kind
		}
		return ""
	}
	kind := kindOf(cmp.Or(options.RunnerMode, asked.Mode))
	switch {
	case options.Runner != "":
		return registry.Selector{Name: options.Runner, Kind: kindOf(options.RunnerMode)}
	case options.RunnerMode != "" && kind == "":
		return registry.Selector{Name: options.RunnerMode}
	case asked.ID != "" || asked.Service != "" || kind != "":
		return registry.Selector{ID: asked.ID, ServiceName: asked.Service, Kind: kind}
	}
	return registry.Selector{Name: asked.Mode}
}

// resolve returns the built-in or installed runner that the selector picks.
func resolve(builtins []Binary, selector registry.Selector) (Binary, error) {
	builtin, notBuiltin := find(builtins, cmp.Or(selector.Name, selector.ID, selector.ServiceName))
	mayBeBuiltin := selector.Kind == "" && (selector.ID == "" || selector.ServiceName == "")
	if mayBeBuiltin && notBuiltin == nil {
		return builtin, nil
	}
	index, err := registry.Load()
	if err != nil {
		return Binary{}, err
	}
	record, err := index.Find(selector)
	if err == nil {
		return openInstalled(index, record)
	}
	if mayBeBuiltin && len(index.Runners) == 0 {
		return Binary{}, notBuiltin
	}
	return Binary{}, err
}

func openInstalled(index *registry.Registry, record registry.Record) (Binary, error) {
	runner, err := index.Open(record)
	if err != nil {
		return Binary{}, err
	}
	return Binary{Name: record.ServiceName, Path: filepath.Join(runner.Path, runner.Manifest.Executable), installed: runner}, nil
}

// allInstalled fails if any runner is untrusted, as it might be the one that is meant.
func allInstalled() ([]Binary, error) {
	index, err := registry.Load()
	if err != nil {
		return nil, err
	}
	binaries := make([]Binary, len(index.Runners))
	for i, record := range index.Runners {
		if binaries[i], err = openInstalled(index, record); err != nil {
			return nil, err
		}
	}
	return binaries, nil
}

// Verify launches an installed runner, and returns what it says of itself.
func Verify(ctx context.Context, index *registry.Registry, record registry.Record) (*evidence.RunnerDiagnosis, error) {
	var self *runnerv1.DescribeResponse
	var provenance *evidence.Provenance
	binary, err := openInstalled(index, record)
	if err == nil {
		self, provenance, err = examine(ctx, binary)
	}
	diagnosis := diagnosisOf(self)
	diagnosis.Name, diagnosis.Provenance = record.ServiceName, provenance
	if err != nil {
		diagnosis.Error = envelope.Text(err.Error())
	}
	return &diagnosis, err
}

// diagnoseInstalled adds the installed runners. A broken one is a finding.
func diagnoseInstalled(ctx context.Context, diagnosis *evidence.Diagnosis) {
	index, err := registry.Load()
	if err != nil {
		diagnosis.Warnings = append(diagnosis.Warnings, err.Error())
		return
	}
	for _, record := range index.Runners {
		runner, _ := Verify(ctx, index, record) // It holds its own error.
		diagnosis.Runners = append(diagnosis.Runners, *runner)
	}
}

// prepare returns a runner that is ready to start: for an installed one, from a
// copy that was verified as it was made.
func prepare(binary Binary) (*Runner, error) {
	installed := binary.installed
	if installed == nil {
		return &Runner{Binary: binary, process: newProcess(binary.Path), sha256: hashInBackground(binary.Path, cacheDir())}, nil
	}
	program, discard, err := installed.Stage()
	if err != nil {
		return nil, err
	}
	r := &Runner{Binary: binary, process: newProcess(program), discard: discard}
	r.process.cmd.Env = append(r.process.cmd.Env, installed.Env...)
	r.sha256 = func() string { return installed.Manifest.Files[installed.Manifest.Executable].SHA256 }
	return r, nil
}

// signedEntitlements are those of an installed runner's manifest.
func (b Binary) signedEntitlements() []*runnerv1.Entitlement {
	signed := b.installed.Manifest.Entitlements
	return envelope.Map(slices.Sorted(maps.Keys(signed)), func(name string) *runnerv1.Entitlement {
		return WireEntitlement(name, signed[name])
	})
}

// WireEntitlement puts an entitlement in the protocol's form.
func WireEntitlement(name string, held signing.Entitlement) *runnerv1.Entitlement {
	wire := &runnerv1.Entitlement{Name: name, Values: held.Values}
	if len(held.Values) == 0 {
		wire.Flag = &held.Flag
	}
	return wire
}
