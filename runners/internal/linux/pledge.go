//go:build linux

package linux

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/floor"
	"github.com/sandwitness/sandwitness/runners/internal/linux/gate"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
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
	if err := CheckExact(abi); err != nil {
		return nil, err
	}
	least &= p.Promises & p.ExecPromises
	bound := *p
	if options.Program != "" {
		// The rule against set-id bits goes by the promises, and the program's are these.
		bound.Promises = p.ExecPromises
	}
	plan := &Plan{Mode: Exact, Brokered: true, policy: bound.Veil()}
	plan.Floor = floor.Pledged(plan.policy, abi, least, broker.Privileged())
	filter := &plan.Floor.Filter
	plan.promises = &broker.Promises{Pledge: p, Launcher: options.Program != "", Floor: filter}
	if least != pledge.Unpledged {
		gate.Guard(filter, least)
		if plan.promises.Launcher {
			filter.Admit(unix.SYS_READ, seccomp.Is(0, seccomp.OwnSocket))
			filter.Admit(unix.SYS_WRITE, seccomp.Is(0, seccomp.OwnSocket))
		} else {
			gate.Runtime(filter)
		}
	}
	plan.Filter = filter.Assemble(calls.Newest)
	plan.Ruleset, err = plan.Floor.Ruleset()
	return plan, err
}

// Narrow is pledge(2) for a worker. Linux has no such call, so the broker answers it.
func Narrow(promises pledge.Promises) error {
	return unix.Prctl(calls.Pledge, uintptr(promises), 0, 0, 0)
}
