// Package summary tells a person which denials of a run matter, and how to allow them.
//
// A [Tally] sorts the denials into causes, such as one folder or one port, and only counts the
// routine probes. Its text lists the likeliest causes, each with one suggestion. A suggestion
// that would open a secret, or a way out of the sandbox, says so.
package summary

import (
	"io/fs"
	"net/netip"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Denial is one refused access.
type Denial struct {
	Time      time.Time
	PID       int
	Program   string
	Action    policy.Action
	Operation policy.Operation
	Subject   policy.Subject
	// Rule is nil if the refusal is the broker's own. Message then says why.
	Rule    *policy.Rule
	Message string
	// Creates marks the lookup of a path by a call that would make the file.
	Creates bool
	// Fatal marks a broken promise, for which the process was killed.
	Fatal bool
	// Unchecked marks traffic that a host list refuses whatever it names.
	Unchecked bool
	// ToProxy marks a lookup of the user's proxy, or a connection to it.
	ToProxy bool
}

// Advice is the form that suggestions take.
type Advice uint8

// The forms of advice.
const (
	NoAdvice Advice = iota // for a tool's settings, to which no rule or flag can add
	Rules                  // for sandwitness-exec
	Flags                  // for "app run"
)

// A Run is what the summary knows of the program and its surroundings. Its paths are physical.
type Run struct {
	// Name starts the summary, as it does the tool's other messages.
	Name    string
	Command []string
	Advice  Advice
	// Patched is set for a program behind a wrapper, whose flags are given to "app patch".
	Patched bool
	// ToldOnSuccess asks for the denials that matter even if the program exits 0.
	ToldOnSuccess bool
	Policy        *policy.Policy
	Home, Dir     string
	// SearchPath holds the folders of PATH, as they are written there.
	SearchPath []string
	// ReadDir and Lookup read the file system.
	ReadDir func(folder string) ([]fs.DirEntry, error)
	Lookup  policy.PathLookup
	// IsProxy reports whether the user's environment names an address as a proxy.
	IsProxy func(netip.AddrPort) bool
}

// A need is what a program wanted to do. One suggestion meets one need.
type need uint8

const (
	toOther need = iota
	toRead
	toWrite
	toRun
	toConnect
	toServe
)

func (d *Denial) need() need {
	switch d.Action {
	case policy.Connect:
		return toConnect
	case policy.Bind, policy.Listen:
		return toServe
	}
	if d.Subject.Path == "" || d.Rule == nil {
		return toOther
	}
	switch d.Action {
	case policy.Lookup, policy.Follow, policy.Exists, policy.Stat, policy.Read, policy.ReadXattr:
		if d.Creates {
			return toWrite
		}
		return toRead
	case policy.Write, policy.Truncate, policy.Create, policy.Reopen, policy.Mknod, policy.Remove, policy.RenameFrom, policy.RenameTo,
		policy.LinkFrom, policy.LinkTo, policy.Chmod, policy.Chown, policy.SetTimes, policy.SetFlags, policy.WriteXattr:
		return toWrite
	case policy.Exec, policy.Interpreter:
		return toRun
	}
	return toOther
}

func (n need) isForFiles() bool { return n == toRead || n == toWrite || n == toRun }
