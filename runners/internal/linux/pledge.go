//go:build linux

package linux

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/kernelrules"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/promisecalls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// addPledge plans for the fewest promises that any process may come to hold.
func (plan *Plan) addPledge(p *pledge.Pledge, abi landlock.ABI, options Options) {
	forChild := options.Program != ""
	if forChild {
		// The rule against set-id bits goes by Promises, so both lists are the program's.
		p = p.ForProgram()
		p.Promises = p.ExecPromises
	}
	least := p.Promises & p.ExecPromises
	for _, narrowed := range options.Narrowings {
		least &= narrowed
	}
	plan.policy, plan.promises = p.Veil(), &broker.Promises{Pledge: p, Launcher: forChild}
	plan.Rules = kernelrules.Pledged(plan.policy, abi, least, broker.Privileged())
	if least == pledge.Unpledged {
		return
	}
	filter := &plan.Rules.Filter
	promisecalls.Guard(filter, least)
	if forChild {
		// It makes these calls before the broker is listening.
		filter.Admit(unix.SYS_READ, seccomp.Is(0, seccomp.OwnSocket))
		filter.Admit(unix.SYS_WRITE, seccomp.Is(0, seccomp.OwnSocket))
		filter.Admit(unix.SYS_CLOSE_RANGE, seccomp.Is(2, unix.CLOSE_RANGE_UNSHARE))
	} else {
		promisecalls.Runtime(filter)
	}
}

// Narrow is pledge(2) for a worker. Linux has no such call, so the broker answers it.
func Narrow(promises pledge.Promises) error {
	return unix.Prctl(calls.Pledge, uintptr(promises), 0, 0, 0)
}
