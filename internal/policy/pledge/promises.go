package pledge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/spelling"
)

// Promises is a set of promises.
type Promises uint64

// The promises that a back end has to tell apart, in the order of names.
const (
	Stdio Promises = 1 << iota
	Rpath
	Wpath
	Cpath
	Dpath
	Inet
	Mcast
	Fattr
	Chown
	Flock
	Unix
	DNS
	Getpw
	Sendfd
	Recvfd
	Tty
	Proc
	Exec
	ProtExec
	Settime
	Ps
	Vminfo
	ID
	Route
	Wroute
	Unveil
	Error
)

var names = []string{
	"stdio", "rpath", "wpath", "cpath", "dpath", "inet", "mcast", "fattr", "chown", "flock", "unix", "dns", "getpw",
	"sendfd", "recvfd", "tty", "proc", "exec", "prot_exec", "settime", "ps", "vminfo", "id", "route", "wroute", "unveil", "error",
	"audio", "video", "bpf", "pf", "tape", "disklabel", "drm", "vmm",
}

// Unpledged is the state of a process that has promised nothing, and may do anything.
const Unpledged = ^Promises(0)

// ErrWiden is what pledge answers, as EPERM, when it is asked for a new promise.
var ErrWiden = errors.New("promises can only be dropped")

// Parse reads promises. Any white space separates them, where the kernel takes
// only spaces, so it must be given [Promises.String].
func Parse(text string) (Promises, error) {
	var set Promises
	for word := range strings.FieldsSeq(text) {
		i := slices.Index(names, word)
		if i < 0 {
			return 0, unknownPromise(word)
		}
		set |= 1 << i
	}
	return set, nil
}

func unknownPromise(word string) error {
	hint := "the promises are: " + strings.Join(names, " ")
	switch nearest := spelling.Nearest(word, names); {
	case word == "tmppath":
		return errors.New(`the promise "tmppath" was removed from OpenBSD in 2026` + "\n" +
			`hint: promise "rpath wpath cpath", and unveil /tmp with "rwc"`)
	case strings.Contains(word, ","):
		hint = "separate promises with spaces"
	case nearest != "":
		hint = fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Errorf("there is no promise %q\nhint: %s", word, hint)
}

// Has reports whether the set holds all of wanted.
func (p Promises) Has(wanted Promises) bool { return p&wanted == wanted }

// Names lists the promises in the set.
func (p Promises) Names() []string {
	var held []string
	for i, name := range names {
		if p.Has(1 << i) {
			held = append(held, name)
		}
	}
	return held
}

func (p Promises) String() string { return strings.Join(p.Names(), " ") }

// Narrow returns the promises after a further pledge. Under "error", those that
// are not held are dropped quietly.
func (p Promises) Narrow(next Promises) (Promises, error) {
	if !p.Has(next) && !p.Has(Error) {
		return p, ErrWiden
	}
	return p & next, nil
}
