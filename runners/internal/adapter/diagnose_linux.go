package adapter

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

func diagnose() []*runnerv1.Facility {
	abi, err := landlock.Version()
	if err != nil {
		return []*runnerv1.Facility{facility("landlock", "", err)}
	}
	exact := linux.CheckExact(abi)
	if exact == nil {
		exact = tryFilter(true)
	}
	return []*runnerv1.Facility{
		facility("landlock", fmt.Sprintf("ABI %d", abi), nil),
		facility("kernel mode", "Landlock and seccomp", tryFilter(false)),
		facility("exact mode", "a seccomp listener for the broker", exact),
	}
}

// tryFilter installs a filter that allows everything, on a thread that then ends.
func tryFilter(listen bool) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		listener, err := linux.Apply(-1, new(seccomp.Filter).Assemble(calls.Newest), listen)
		if listener >= 0 {
			unix.Close(listener)
		}
		result <- err
	}()
	return <-result
}
