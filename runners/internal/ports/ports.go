// Package ports holds what the hardened-runtime entitlements govern in a
// worker: the instrumentation ports, and the restrictions that they lift.
package ports

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A Loader loads a library, and calls its symbol unless that is empty.
type Loader func(path, symbol string) error

// All returns the ports. A runner that links no loader passes nil.
func All(load Loader) []plugins.Port {
	return []plugins.Port{
		{Kind: "dylib_load", Entitlement: anyLibrary, Open: load.open},
		{Kind: "dyld_env", Entitlement: loaderVariables, Open: readEnvironment},
		// It needs no entitlement, as the refusal is the evidence.
		{Kind: "execmem_probe", Open: mapWritableCode},
	}
}

func (load Loader) open(port *runnerv1.Port, result *runnerv1.PortResult) error {
	if load == nil {
		return fmt.Errorf("only the debuggable runner and copies of it can load a library: %w", errors.ErrUnsupported)
	}
	if port.GetPath() == "" {
		return errors.New("dylib_load needs a path")
	}
	if err := load(port.GetPath(), port.GetSymbol()); err != nil {
		return err
	}
	if port.GetSymbol() != "" {
		result.Detail = "called " + port.GetSymbol()
	}
	return nil
}

func readEnvironment(port *runnerv1.Port, result *runnerv1.PortResult) error {
	keys := slices.AppendSeq(slices.Clone(port.GetKeys()), maps.Keys(port.GetExpected()))
	if len(keys) == 0 {
		return errors.New("dyld_env needs keys, or expected values")
	}
	slices.Sort(keys)
	result.Environment = map[string]string{}
	var faults []string
	for _, key := range slices.Compact(keys) {
		value, set := os.LookupEnv(key)
		if !set {
			faults = append(faults, key+" is not set")
			continue
		}
		if want, expected := port.GetExpected()[key]; expected && value != want {
			faults = append(faults, key+" has another value")
		}
		if !port.GetRevealValues() {
			value = "<set>"
		}
		result.Environment[key] = value
	}
	if len(faults) > 0 {
		result.Status = "mismatch"
		return errors.New(strings.Join(faults, ", "))
	}
	return nil
}

func mapWritableCode(port *runnerv1.Port, result *runnerv1.PortResult) error {
	size := int(min(cmp.Or(port.GetSizeBytes(), uint64(os.Getpagesize())), math.MaxInt))
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON|mapJIT)
	if err != nil {
		return fmt.Errorf("map writable, executable memory, which %s permits: %w", allowJIT, err)
	}
	result.Detail = fmt.Sprintf("mapped %d bytes writable and executable", size)
	return unix.Munmap(memory)
}
