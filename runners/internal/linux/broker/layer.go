//go:build linux

package broker

import (
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// A Layer is one policy that the broker enforces. A process in a nested sandbox is
// under several, and each of them must allow what it does.
type Layer struct {
	Policy *policy.Policy
	// Watched are the actions that the policy may refuse or report.
	Watched [policy.ActionCount]bool
	// Filter says which calls are to be judged, and which are refused outright.
	Filter *seccomp.Filter
	// MayExecute reports whether Landlock lets the file at a physical path run.
	// It is nil if the policy lets everything run.
	MayExecute func(path string) bool
	// Inherited are the devices that were open before the policy was applied.
	Inherited []uint64
	// Promises is nil unless the policy is a pledge.
	Promises *Promises
	// Observe is nil unless a policy is being learned. It is called with each promise
	// that a call needs, or with zero for a call that none allows, and every access
	// is then logged, allowed or not.
	Observe func(pledge.Promises)
	// Hosts is nil unless the layer deals in host names.
	Hosts *Hosts
	// Log is called, from any thread, before the call in question returns or its traffic is refused.
	Log func(Event)
	// LogsQuietDenials has Log hear of denials whose rule asks for no log.
	LogsQuietDenials bool
	// AwaitsExtensions says that Watched, Filter and Landlock leave room for any extension.
	AwaitsExtensions bool

	held heldExtensions
	// testsOwnSockets is set if the policy asks whose socket is connected to.
	testsOwnSockets bool
	// testsThisMachine holds the actions for which it asks whether an address is this machine's.
	testsThisMachine [policy.ActionCount]bool
	// reaper is the process whose descendants are under the layer.
	reaper int
	first  firstProcess
}

// A layerBinding is how a layer applies to the call that is being served.
type layerBinding struct {
	*Layer
	// Policy is the layer's, with the extensions that were held when the call began.
	Policy *policy.Policy
	// promised are the caller's promises.
	promised pledge.Promises
	// exempt is set when the layer's policy does not apply to this call.
	exempt bool
}

// An Event is a refusal, or an access that a rule asks to have reported. A refused
// lookup is a Connect whose socket has a Host and no port.
type Event struct {
	PID     int
	Program string
	Action  policy.Action
	Subject policy.Subject
	// Operation is the policy's word for the action.
	Operation policy.Operation
	// Rule is nil when the refusal is the broker's own.
	Rule    *policy.Rule
	Allowed bool
	// Stricter marks a refusal of something that the policy does not deny.
	Stricter bool
	// Quiet marks an event that no rule asks to have logged.
	Quiet bool
	// Fatal marks a broken promise, for which the process is killed.
	Fatal   bool
	Message string
	// Creates marks a Lookup by a call that would make the file.
	Creates bool
	// Unchecked marks traffic that a host list refuses whatever it names, as it cannot be checked.
	Unchecked bool
	// ToProxy marks a lookup of the user's proxy, or a connection to it, under a host list.
	ToProxy bool
}
