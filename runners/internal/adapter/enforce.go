package adapter

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// refusalsOf returns the errors and the signals with which a profile refuses.
func refusalsOf(p *policy.Policy) (errnos []syscall.Errno, signals []syscall.Signal) {
	errnos = []syscall.Errno{syscall.EPERM}
	for _, rule := range p.Rules() {
		if errno := host.Errno(rule.Modifiers.Errno); !slices.Contains(errnos, errno) {
			errnos = append(errnos, errno)
		}
		if signal := unix.SignalNum(rule.Modifiers.Signal); signal != 0 && !slices.Contains(signals, signal) {
			signals = append(signals, signal)
		}
	}
	return errnos, signals
}

func facility(name, detail string, lack error) *runnerv1.Facility {
	if lack != nil {
		return &runnerv1.Facility{Name: name, Advice: lack.Error()}
	}
	return &runnerv1.Facility{Name: name, Available: true, Detail: detail}
}
