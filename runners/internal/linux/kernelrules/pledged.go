//go:build linux

package kernelrules

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// Pledged is Exact for unveil's half of a pledge, under promises that are never
// fewer than least. The promises themselves are the gate's.
func Pledged(veil *policy.Policy, abi landlock.ABI, least pledge.Promises, privileged bool) *Rules {
	f := newRules(veil, abi)
	f.pledged = least != pledge.Unpledged
	f.Filter.Add(unix.SYS_PRCTL, trap, seccomp.Is(0, calls.Pledge))
	f.planExact(privileged)
	// The broker has to see the launcher become the program.
	f.answer(trap, calls.Exec)
	// An address in memory can be for a domain that is not promised.
	if !least.Has(pledge.Inet | pledge.Unix) {
		f.prepareSends()
		f.answer(trap, calls.Connect, calls.Bind, calls.SendTo, calls.SendMsg, calls.SendMmsg)
	} else if !least.Has(pledge.Sendfd) {
		f.prepareSends()
		f.answer(trap, calls.SendMsg, calls.SendMmsg)
	}
	return f
}
