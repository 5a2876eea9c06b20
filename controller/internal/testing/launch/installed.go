package launch

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/workdir"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/signing"
)

// selector lays the flags over what the specimen asks for. A mode that is no
// kind of installed runner is the name of a built-in one.
func (n Need) selector() registry.Selector {
	kindOf := func(mode string) signing.Kind {
		if kind := signing.Kind(mode); kind == signing.Bundle || kind == signing.Binary {
			return kind
		}
		return ""
	}
	kind := kindOf(cmp.Or(n.RunnerMode, n.Asked.Mode))
	switch {
	case n.Runner != "":
		return registry.Selector{Name: n.Runner, Kind: kindOf(n.RunnerMode)}
	case n.RunnerMode != "" && kind == "":
		return registry.Selector{Name: n.RunnerMode}
	case n.Asked.ID != "" && n.Asked.Service == "":
		// "runner: NAME" arrives as an id, and may be either of a runner's names.
		return registry.Selector{Name: n.Asked.ID, Kind: kind}
	case n.Asked.Service != "" || kind != "":
		return registry.Selector{ID: n.Asked.ID, ServiceName: n.Asked.Service, Kind: kind}
	}
	return registry.Selector{Name: n.Asked.Mode}
}

// Named returns the built-in or installed runner that a run would choose.
func Named(selector registry.Selector) (Binary, error) {
	binaries, err := Builtins()
	if err != nil {
		return Binary{}, err
	}
	return resolve(binaries, selector)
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
		return Installed(index, record)
	}
	if mayBeBuiltin && len(index.Runners) == 0 {
		return Binary{}, notBuiltin
	}
	return Binary{}, err
}

// Installed returns the binary of a runner in the registry, if its manifest is trusted.
func Installed(index *registry.Registry, record registry.Record) (Binary, error) {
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
		if binaries[i], err = Installed(index, record); err != nil {
			return nil, err
		}
	}
	return binaries, nil
}

// prepare returns a runner that is ready to start: for an installed one, from a
// copy that was verified as it was made.
func prepare(binary Binary) (*Runner, error) {
	if signed := binary.signed; signed != nil {
		r := newRunner(binary, signed.Program, func() string { return signed.Manifest.Files[signed.Manifest.Executable].SHA256 })
		r.discard = sync.OnceFunc(signed.Discard)
		return r, nil
	}
	installed := binary.installed
	if installed == nil {
		return newRunner(binary, binary.Path, hashInBackground(binary.Path, workdir.CacheDir())), nil
	}
	program, discard, err := installed.Stage()
	if err != nil {
		return nil, err
	}
	r := newRunner(binary, program, func() string { return installed.Manifest.Files[installed.Manifest.Executable].SHA256 })
	r.discard = sync.OnceFunc(discard)
	r.Process.cmd.Env = append(r.Process.cmd.Env, installed.Env...)
	return r, nil
}

// WireEntitlements puts entitlements in the protocol's form, in order of name. It never returns nil.
func WireEntitlements(all signing.Entitlements) []*runnerv1.Entitlement {
	return envelope.Map(slices.Sorted(maps.Keys(all)), func(name string) *runnerv1.Entitlement {
		wire := &runnerv1.Entitlement{Name: name, Values: all[name].Values, Json: all[name].JSON}
		if len(wire.Values) == 0 && wire.Json == "" {
			wire.Flag = new(all[name].Flag)
		}
		return wire
	})
}
