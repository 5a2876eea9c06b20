//go:build linux

package kernelrules

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

// A Layer says what holds an operation that the policy limits.
type Layer struct {
	Operation policy.Operation
	// By is "broker", "landlock", "seccomp", "nothing", or two of them joined by "+".
	By string
	// Note corrects what a reader might expect.
	Note string
}

var notes = [policy.ActionCount]string{
	policy.Exec:    "it governs execve, not code: a program that can be read still runs through the dynamic loader",
	policy.MapFile: "it governs mmap, not code: a program that can read a file can still make a copy of it executable",
}

// Layers lists the operations that the policy limits.
func (f *Rules) Layers() []Layer {
	var layers []Layer
	for action := range policy.ActionCount {
		needs := f.policy.Needs(action)
		// Of several needs, the others have an action of their own.
		if !f.limits(action) || action == policy.MachLookup || len(needs) != 1 {
			continue
		}
		if !slices.ContainsFunc(layers, func(l Layer) bool { return l.Operation == needs[0] }) {
			layer := Layer{Operation: needs[0], By: f.layerOf(action)}
			if layer.By != "nothing" {
				layer.Note = notes[action]
			}
			layers = append(layers, layer)
		}
	}
	for _, alias := range f.policy.Aliases() {
		file := slices.IndexFunc(layers, func(l Layer) bool { return l.Operation == alias.Of[0] })
		if file >= 0 && alias.Translate != nil && len(f.policy.AliasRules(alias)) > 0 {
			layers = append(layers, Layer{Operation: alias.Operation, By: layers[file].By})
		}
	}
	if f.pledged {
		layers = append(layers, Layer{"promises", "seccomp+broker", "recvfd is not checked, as Linux cannot refuse a descriptor that is sent"})
	}
	return layers
}

func (f *Rules) layerOf(action policy.Action) string {
	inLandlock := slices.ContainsFunc(rights[:], func(r right) bool {
		return f.abi.Supported(f.files&r.access) != 0 && (slices.Contains(r.actions, action) || r.sysctl == action && action != 0)
	})
	addressInLandlock := action == policy.Connect && (f.ports&connecting != 0 || f.files&landlock.ResolveUnix != 0 || f.scopes&landlock.AbstractSockets != 0) ||
		action == policy.Bind && f.ports&binding != 0
	switch {
	case f.brokered && inLandlock:
		return "broker+landlock"
	case f.brokered:
		return "broker"
	case action == policy.Follow || action == policy.Stat || action == policy.Lookup || action == policy.Exists || action == policy.MapFile:
		return "nothing"
	case inLandlock || action == policy.Signal && f.scopes&landlock.Signals != 0:
		return "landlock"
	case addressInLandlock:
		return "landlock+seccomp"
	default:
		return "seccomp"
	}
}

// NotApplicable lists the operations that rules name and no Linux call needs.
func (f *Rules) NotApplicable() []policy.Operation {
	var needed []policy.Operation
	for action := range policy.ActionCount {
		if action != policy.MachLookup {
			needed = append(needed, f.policy.Needs(action)...)
		}
	}
	for _, alias := range f.policy.Aliases() {
		needed = append(needed, alias.Operation)
	}
	applicable := map[policy.Operation]bool{}
	for _, operation := range needed {
		for more := true; more; operation, more = f.policy.Parent(operation) {
			applicable[operation] = true
		}
	}
	var others []policy.Operation
	for _, rule := range f.policy.Rules() {
		if !applicable[rule.Operation] && !slices.Contains(others, rule.Operation) {
			others = append(others, rule.Operation)
		}
	}
	return others
}
