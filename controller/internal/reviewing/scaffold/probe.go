package scaffold

import (
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A question is an attempt if it has an action, and otherwise a sandbox_check.
type question struct {
	action      string
	operation   policy.Operation
	kind, value string
}

// A probe is a question with the model's answer.
type probe struct {
	question
	vnode    policy.Vnode
	decision policy.Decision
}

// listener is the name of the one loopback listener, whose port is not known
// before a run. listenerAddress stands for it.
const (
	listener        = "loopback"
	listenerAddress = "127.0.0.1:49157"
)

// An attempt is a probe's action, with what the model is asked about it.
type attempt struct {
	action string
	needs  policy.Action
	vnode  policy.Vnode
	// changes is set if it may be tried only on a fixture.
	changes bool
}

var attempts = map[policy.Operation][]attempt{
	"file-read-data":     {{"open_read", policy.Read, policy.RegularFile, false}, {"readdir", policy.Read, policy.Directory, false}},
	"file-read-metadata": {{"stat", policy.Stat, policy.RegularFile, false}},
	"file-write-data":    {{"open_write", policy.Write, policy.RegularFile, true}},
	"file-write-mode":    {{"chmod", policy.Chmod, policy.RegularFile, true}},
	"process-fork":       {{action: "fork", needs: policy.Fork}},
	"signal":             {{action: "signal", needs: policy.Signal}},
	"network-outbound":   {{action: "tcp_connect", needs: policy.Connect}},
}

// attemptFor returns a harmless way to really try an operation on a subject.
func (p *plan) attemptFor(op policy.Operation, subject *policy.Subject) (attempt, bool) {
	kind, value := subject.Describe()
	for _, a := range attempts[op] {
		var safe bool
		switch a.needs {
		case policy.Fork:
			safe = true
		case policy.Signal:
			safe = kind == "target"
		case policy.Connect:
			safe = kind == "remote_tcp" && value == listenerAddress
		default:
			safe = a.vnode == subject.Vnode && (inWork(value) || !a.changes && p.Environment.OS == host.OS() && public(value))
		}
		if safe {
			return a, true
		}
	}
	return attempt{}, false
}

// public reports whether anyone may read a file, and opening it does nothing.
func public(name string) bool {
	if top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/"); slices.Contains([]string{"dev", "proc", "sys"}, top) {
		return false
	}
	for needed := os.FileMode(0o004); ; name, needed = path.Dir(name), 0o001 {
		if info, err := os.Stat(name); err != nil || info.Mode()&needed == 0 {
			return false
		} else if name == "/" {
			return true
		}
	}
}

// locate gives a subject the path and the type that a run will see. It fails if
// they cannot be known beforehand.
func (p *plan) locate(subject *policy.Subject) bool {
	switch name := subject.Path; {
	case name == "":
		return true
	case inWork(name):
		if subject.Vnode != policy.Directory {
			subject.Vnode = policy.RegularFile
		}
		if made, ok := p.fixtures[name]; ok {
			subject.Vnode = made
		}
		return name == path.Clean(name)
	case !path.IsAbs(name), strings.HasPrefix(strings.ToLower(name), path.Dir(work)):
		return false
	}
	file := policy.Resolve(subject.Path, true, p.lookup)
	if subject.Path = file.Path; file.Exists || subject.Socket == nil {
		subject.Vnode = file.Vnode
	}
	// Links under /proc lead somewhere else for each process.
	return file.Err == nil && !slices.ContainsFunc(file.Links, func(l policy.Link) bool { return strings.HasPrefix(l.Path, "/proc/") })
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}
