package adapter

import (
	"fmt"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

func diagnose() []*runnerv1.Facility {
	abi, err := landlock.Version()
	if err != nil {
		return []*runnerv1.Facility{facility("landlock", "", err)}
	}
	return []*runnerv1.Facility{
		facility("landlock", fmt.Sprintf("ABI %d", abi), nil),
		facility("kernel mode", "Landlock and seccomp", linux.Try(linux.Kernel)),
		facility("exact mode", "a seccomp listener for the broker", linux.Try(linux.Exact)),
	}
}
