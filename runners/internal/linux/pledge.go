//go:build linux

package linux

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/kernelrules"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/promisecalls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// PreparePledge plans a pledge for a worker, which may later narrow its promises
// to no fewer than least. If options name a program, it plans for a [Child]
// instead, whose program has the execpromises.
func PreparePledge(p *pledge.Pledge, least pledge.Promises, options Options) (*Plan, error) {
	if options.Mode == Kernel {
		return nil, errors.New("kernel mode cannot enforce pledge: only the broker can hide a path, or tell the loader from the program; " +
			"use --enforce exact")
	}
	abi, err := landlock.Version()
	if err != nil {
		return nil, err
	}
	return planPledge(p, abi, least, options.Program != "").assembleExact(abi, options)
}

func planPledge(p *pledge.Pledge, abi landlock.ABI, least pledge.Promises, forChild bool) *Plan {
	least &= p.Promises & p.ExecPromises
	bound := *p
	if forChild {
		// The rule against set-id bits goes by the promises, and the program's are these.
		bound.Promises = p.ExecPromises
	}
	plan := &Plan{Mode: Exact, policy: bound.Veil(), promises: &broker.Promises{Pledge: p, Launcher: forChild}}
	plan.Rules = kernelrules.Pledged(plan.policy, abi, least, broker.Privileged())
	if least == pledge.Unpledged {
		return plan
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
	return plan
}

// Narrow is pledge(2) for a worker. Linux has no such call, so the broker answers it.
func Narrow(promises pledge.Promises) error {
	return unix.Prctl(calls.Pledge, uintptr(promises), 0, 0, 0)
}
