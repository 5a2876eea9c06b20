// Package probe is the one table of the built-in probes. A probe is one kind of
// attempt, such as opening a file to read it.
//
// The specimen reader, the specimen schema, the manual, the worker and the model's
// prediction all read this table. The package makes no system calls: each probe's own
// is in package plugins. The table is static data, so linking it costs nothing at start-up.
package probe

import (
	"iter"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// ExecKind is the kind of the probes that start a program.
const ExecKind = "exec"

// A Probe is one entry of the table.
type Probe struct {
	Kind, Action string
	// Alias is a second key for a step's short form.
	Alias string
	// Summary is its sentence in the manual and in the schema.
	Summary string

	// Target and To say what a step's target and "to" are.
	Target, To Operand
	// TakesName is set if an [Address] may also be the name of a fixture and a port.
	TakesName bool
	TakesArgs bool
	// Failure is the outcome of a failed attempt, unless that is ACTION_failed.
	Failure string
	// InBackEnd is set if a back end supplies the system call, and the SDK does not.
	InBackEnd bool
	// OnlyOn, if set, is the one system that has the call. On any other, an expectation of it is skipped.
	OnlyOn string

	// Path is the file that a result names.
	Path Place
	// Creates is the file that the attempt may make.
	Creates Place
	// Alters lists the files that it would remove, move or change.
	Alters []Place
	// Moves is set if what appears at Creates was at the target before, and may be a whole tree.
	Moves bool
	// Lasts is set if what appears at Creates stays for later steps even outside ${WORK}, as it does in any phase.
	Lasts bool

	// Asks lists the attempt's own actions, in the order in which they are checked.
	Asks []policy.Action
	// Operation is the SBPL operation that takes the same kind of target, and Filter
	// is that kind as a sandbox_check writes it.
	Operation policy.Operation
	Filter    string
	// Vnode, if set, is the type of file that the attempt is meant for, or that it makes.
	Vnode policy.Vnode
	// needs lists all that an attempt needs. Without it, that is Asks on the file at Path.
	needs func(*collector)
}

// A Place is a file that an attempt touches.
type Place uint8

// The places. A call on an entry acts on a final symbolic link itself.
const (
	Nowhere        Place = iota
	FollowedTarget       // what the target leads to
	TargetEntry          // the target's own directory entry
	ToEntry              // the directory entry that "to" names
)

// An Attempt is what a step gives to a probe.
type Attempt struct {
	Kind, Action string
	Target, To   string
}

// All yields the probes, in the manual's order.
func All() iter.Seq[*Probe] { return slices.Values(table) }

// Find returns the probe with this action or alias, or nil.
func Find(name string) *Probe {
	for p := range All() {
		if p.Action == name || p.Alias != "" && p.Alias == name {
			return p
		}
	}
	return nil
}

// Of returns the probe that a step's long form names, or nil if that is a plugin's.
// The kind may be empty.
func Of(kind, action string) *Probe {
	p := Find(action)
	if p == nil || p.Action != action || kind != "" && kind != p.Kind {
		return nil
	}
	return p
}

// Names returns the keys that stand for the probe in a step's short form.
func (p *Probe) Names() []string {
	if p.Alias == "" {
		return []string{p.Action}
	}
	return []string{p.Action, p.Alias}
}

// Trying returns the plainest probe that tries an SBPL operation on a kind of filter,
// or nil. With a vnode, the probe is also one that is meant for that type of file.
func Trying(operation policy.Operation, filter string, vnode policy.Vnode) *Probe {
	for p := range All() {
		suitsFile := vnode == 0 || p.Vnode == 0 || p.Vnode == vnode
		if p.Operation == operation && p.Filter == filter && suitsFile {
			return p
		}
	}
	return nil
}
