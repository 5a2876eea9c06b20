package adapter

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

func diagnose(formatName string) []*runnerv1.Facility {
	abi, err := landlock.Version()
	if err != nil {
		return []*runnerv1.Facility{facility("landlock", "", err)}
	}
	facilities := []*runnerv1.Facility{facility("landlock", fmt.Sprintf("ABI %d", abi), nil)}
	if formatName != format.Pledge {
		facilities = append(facilities, facility("kernel mode", "Landlock and seccomp", linux.Try(linux.Kernel)))
	}
	return append(facilities, facility("exact mode", "a seccomp listener for the broker", linux.Try(linux.Exact)))
}
