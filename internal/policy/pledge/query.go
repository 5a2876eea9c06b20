package pledge

import (
	"maps"
	"slices"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
)

// A Question is something that one can ask a pledge policy about.
type Question struct {
	Actions []policy.Action
	// Like is the SBPL operation that takes the same kind of target.
	Like policy.Operation
}

// questions are called by a probe's name. Each is about the probe's Asks, and takes a target as its Operation does.
var questions = sync.OnceValue(func() map[string]Question {
	// No probe makes these calls.
	all := map[string]Question{
		"chown":  {[]policy.Action{policy.Chown}, "file-write-owner"},
		"utimes": {[]policy.Action{policy.SetTimes}, "file-write-times"},
		"execve": {[]policy.Action{policy.Exec}, "process-exec*"},
	}
	for p := range probe.All() {
		// Only a profile has rules for the name of a sysctl or a service.
		takesName := p.Target == probe.SysctlName || p.Target == probe.ServiceName
		if p.Operation != "" && !takesName {
			all[p.Action] = Question{p.Asks, p.Operation}
		}
	}
	return all
})

// seatbeltNames lets the same question be put to a profile and to a pledge.
var seatbeltNames = map[string]string{
	"file-read-data": "open_read", "file-read-metadata": "stat", "file-write-data": "open_write", "file-write-create": "mkdir",
	"file-write-unlink": "unlink", "file-link": "link", "file-write-mode": "chmod", "file-write-owner": "chown",
	"file-write-times": "utimes", "process-exec": "execve", "process-exec*": "execve", "process-fork": "fork",
	"network-outbound": "tcp_connect", "network-bind": "tcp_bind", "network-inbound": "tcp_listen",
}

// Ask returns the question that a probe's name or an SBPL operation stands for.
func Ask(name string) (Question, bool) {
	if call, ok := seatbeltNames[name]; ok {
		name = call
	}
	question, ok := questions()[name]
	return question, ok
}

// QuestionNames lists the names that Ask knows.
func QuestionNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(questions())), slices.Sorted(maps.Keys(seatbeltNames)))
}

// Operations returns what the question needs, in the order that the kernel checks.
func (q Question) Operations() []policy.Operation {
	var promises, veil []policy.Operation
	for _, action := range q.Actions {
		promises, veil = append(promises, needs(action, true, false)...), append(veil, needs(action, false, true)...)
	}
	return append(promises, veil...)
}
