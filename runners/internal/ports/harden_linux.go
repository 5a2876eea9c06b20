package ports

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

const (
	getTaskAllow   = "com.apple.security.get-task-allow"
	unsignedMemory = "com.apple.security.cs.allow-unsigned-executable-memory"
)

// Harden imposes on this process Linux's nearest match to the hardened runtime.
func Harden(entitlements []*runnerv1.Entitlement) ([]*runnerv1.Hardening, error) {
	memory, memoryErr := hardenMemory(holds(entitlements, allowJIT) || holds(entitlements, unsignedMemory))
	tracing, tracingErr := hardenTracing(holds(entitlements, getTaskAllow))
	return []*runnerv1.Hardening{memory, tracing, {
		Entitlement: loaderVariables, Granted: holds(entitlements, loaderVariables), Mechanism: "environment", Enforced: true,
		Detail: "without it the runner gives the worker no LD_* or DYLD_* variable",
	}, {
		Entitlement: anyLibrary, Granted: holds(entitlements, anyLibrary), Mechanism: "runner", Enforced: true,
		Detail: "without it the runner withholds dylib_load, LD_PRELOAD, LD_AUDIT and LD_LIBRARY_PATH; no signature is checked",
	}}, errors.Join(memoryErr, tracingErr)
}

func hardenMemory(granted bool) (*runnerv1.Hardening, error) {
	var err error
	if granted {
		_, err = unix.PrctlRetInt(unix.PR_GET_MDWE, 0, 0, 0, 0)
	} else {
		// Were it inherited, a spawned program with a JIT would fail whatever the policy says.
		err = unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN|unix.PR_MDWE_NO_INHERIT, 0, 0, 0)
	}
	report := &runnerv1.Hardening{Entitlement: allowJIT, Granted: granted, Mechanism: "PR_SET_MDWE", Enforced: err == nil}
	switch {
	case err == nil:
		report.Detail = "without it the kernel refuses the worker memory that is writable and executable"
	case errors.Is(err, unix.EINVAL):
		report.Detail = "this kernel lacks PR_SET_MDWE with PR_MDWE_NO_INHERIT, which Linux 6.7 has"
	case errors.Is(err, unix.EPERM):
		report.Detail = "the setting is fixed by whatever started sandwitness"
	default:
		return nil, fmt.Errorf("prctl(PR_SET_MDWE): %w", err)
	}
	return report, nil
}

// hardenTracing leaves the worker dumpable, or the broker could not read its calls.
func hardenTracing(granted bool) (*runnerv1.Hardening, error) {
	scope, _ := procfs.Sysctl("kernel/yama/ptrace_scope")
	report := &runnerv1.Hardening{Entitlement: getTaskAllow, Granted: granted, Mechanism: "PR_SET_PTRACER", Enforced: scope >= 1}
	switch {
	case scope < 1:
		report.Detail = "Yama is absent or off, so any process of this user can attach"
	case scope > 1:
		report.Detail = fmt.Sprintf("kernel.yama.ptrace_scope is %d, which the entitlement cannot lift", scope)
	default:
		report.Detail = "without it only the worker's ancestors and root can attach"
		if granted {
			if err := unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0); err != nil {
				return nil, fmt.Errorf("prctl(PR_SET_PTRACER): %w", err)
			}
		}
	}
	return report, nil
}
