package main_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestPortsNeedTheirEntitlements(t *testing.T) {
	for _, phase := range []string{"pre_sandbox", "post_sandbox"} {
		ports := []string{"kind: debug_wait, sleep_ms: 1", "kind: dylib_load, path: libc.so.6, symbol: getpid", "kind: dyld_env, keys: [PATH]", "kind: execmem_probe"}
		for i := range ports {
			ports[i] += ", phase: " + phase
		}
		if got := finish(t, withPorts(t, "debuggable", ports...)); got.statuses() != "ok ok ok ok" || !got.Hardening[0].Granted {
			t.Errorf("debuggable, %s: %+v", phase, got)
		}
		got := finish(t, withPorts(t, "standard", ports...))
		for i, entitlement := range []string{"get-task-allow", "disable-library-validation", "allow-dyld-environment-variables"} {
			if port := got.Instrumentation.Ports[i]; port.Status != "missing_entitlement" || !strings.Contains(port.Error, entitlement) {
				t.Errorf("standard, %s: %+v", phase, port)
			}
		}
		// The report must agree with the kernel, whether or not that has the control.
		want := map[string]string{"enforced": "errorEACCES", "unavailable": "ok"}[got.Hardening[0].Status]
		if port := got.Instrumentation.Ports[3]; port.Status+port.ErrnoName != want {
			t.Errorf("standard, %s: %+v with %+v", phase, port, got.Hardening[0])
		}
		t.Log(got.Hardening)
	}
}

func TestFailedPortsLeaveTheRunAlone(t *testing.T) {
	got := finish(t, withPorts(t, "debuggable",
		"kind: dylib_load, path: libc.so.6, symbol: abort, phase: post_sandbox", "kind: dylib_load, path: /absent.so",
		"kind: dylib_load, path: libc.so.6, symbol: absent", "kind: novel", "kind: execmem_probe, phase: post_sandbox, label: last"))
	if got.statuses() != "killed error error unsupported ok" || got.Instrumentation.Ports[4].Label != "last" {
		t.Errorf("%+v", got)
	}
}

// library returns one whose function mark makes a file.
func library(t *testing.T, attribute, marker string) string {
	cmd := command(t, testenv.Program(t, "gcc"), "-shared", "-fPIC", "-o", "mark.so", "-xc", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf("#include <fcntl.h>\n%s void mark(void) { creat(%q, 0600); }", attribute, marker))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(cmd.Dir, "mark.so")
}

func TestSymbolIsCalledInItsPhase(t *testing.T) {
	for _, c := range []struct {
		phase, marker string
		made          bool
	}{{"pre_sandbox", "secret", true}, {"post_sandbox", "public", true}, {"post_sandbox", "secret", false}} {
		marker := filepath.Join(testenv.Dir(t), c.marker)
		got := finish(t, withPorts(t, "debuggable", fmt.Sprintf("kind: dylib_load, symbol: mark, phase: %s, path: %q", c.phase, library(t, "", marker))))
		if _, err := os.Stat(marker); got.statuses() != "ok" || (err == nil) != c.made {
			t.Errorf("%+v: %+v, %v", c, got, err)
		}
	}
}

func TestLoaderVariablesReachOnlyAnEntitledWorker(t *testing.T) {
	for runner, entitled := range map[string]bool{"debuggable": true, "standard": false} {
		marker := filepath.Join(testenv.Dir(t), "loaded")
		preload := library(t, "__attribute__((constructor))", marker)
		cmd := withPorts(t, runner, "kind: dyld_env, keys: [LD_PRELOAD]", "kind: dyld_env, keys: [LD_PRELOAD], reveal_values: true", "kind: dyld_env, expected: {LD_PRELOAD: other}")
		cmd.Stdin = strings.NewReader(strings.Replace(readAll(t, cmd.Stdin), "probe_plan:", "probe_plan:\n- {spawn: /bin/true, expect: allow}", 1))
		cmd.Env = append(cmd.Env, "LD_PRELOAD="+preload)
		got := finish(t, cmd)
		if _, err := os.Stat(marker); (err == nil) != entitled {
			t.Errorf("%s: %v", runner, err)
		}
		ports := got.Instrumentation.Ports
		if entitled && (got.statuses() != "ok ok mismatch" || ports[0].Environment["LD_PRELOAD"] != "<set>" || ports[1].Environment["LD_PRELOAD"] != preload) {
			t.Errorf("%+v", got)
		}
	}
}

func readAll(t *testing.T, from io.Reader) string {
	text, err := io.ReadAll(from)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPolicyWitnessSpecimens(t *testing.T) {
	for name, want := range map[string]string{"debug_wait": "ok", "execmem": "ok", "invalid_phase": "invalid_phase"} {
		specimen, err := os.ReadFile(filepath.Join(testenv.Corpus(t), "policywitness", "specimen_instrumentation_"+name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		if got := finish(t, sandwitness(t, string(specimen))); got.statuses() != want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
