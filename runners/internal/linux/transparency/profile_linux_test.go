package transparency

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/kernelrules"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

const profileFile = "testdata/trap-all.sb"

func TestProfileTrapsEveryCall(t *testing.T) {
	text, err := os.ReadFile(profileFile)
	must(t, err)
	profile, err := sbpl.Compile([]sbpl.Source{{Name: profileFile, Text: text}}, sbpl.Options{OS: "linux"})
	must(t, err)
	abi, err := landlock.Version()
	must(t, err)
	const privileged = true // Only then are changes of credentials trapped.
	plan := kernelrules.Exact(profile.Policy, abi, privileged)

	for action, watched := range plan.Watched() {
		// No call on Linux is a Mach look-up.
		action := policy.Action(action)
		if !watched && len(profile.Policy.Needs(action)) > 0 && action != policy.MachLookup {
			t.Errorf("the broker does not judge %v", action)
		}
	}
	for _, call := range calls.All() {
		if !mayTrap(&plan.Filter, call) {
			t.Errorf("system call %d is not trapped", call.Number)
		}
	}
}

// mayTrap tries arguments that are neither null nor a flag that shuts a side door.
func mayTrap(filter *seccomp.Filter, call calls.Call) bool {
	args := [6]uint64{1, 1, 1, 1, 1, 1}
	switch call.Number {
	case unix.SYS_FCNTL:
		args[1] = unix.F_SETOWN
	case unix.SYS_MMAP:
		args[2] = unix.PROT_EXEC
	case unix.SYS_PRCTL:
		args[0] = unix.PR_CAPBSET_DROP
	case unix.SYS_SOCKET, unix.SYS_SOCKETPAIR:
		args[0] = unix.AF_NETLINK
	}
	return filter.Decide(call.Number, &args, os.Getpid) == seccomp.Trap
}
