package specimens

import (
	"math"
	"strings"

	"github.com/sandwitness/sandwitness/internal/document"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// commandKeys are the operands that only run has.
var commandKeys = []string{"dir", "timeout_ms"}

// command completes the attempt of a run step, whose operands are in n.
func (p *planner) command(n, command *document.Node, attempt *runnerv1.Attempt) {
	switch {
	case command.Unset():
	case command.Kind != document.List:
		attempt.Target, attempt.Shell = p.Text(command, "the command"), true
	default:
		if words := p.Texts(command, "the command"); len(words) > 0 {
			attempt.Target = words[0]
			attempt.Args = append(attempt.Args, words[1:]...)
		}
	}
	if strings.TrimSpace(attempt.Target) == "" {
		p.Fail(n.Position, "run needs a command", "give it one, such as make test, or [make, test]")
	}
	if len(p.List(n.Get("args"), "args")) > 0 {
		p.Fail(n.Get("args").Position, `run takes no "args"`, "write the program and its arguments as one list, such as [make, test]")
	}
	attempt.Dir = p.Optional(n, "dir")
	timeout, given := p.Number(n, "timeout_ms", math.MaxUint32)
	if given && timeout == 0 {
		p.Fail(n.Get("timeout_ms").Position, "timeout_ms must be at least 1", "leave it out for no limit but the run's own")
	}
	attempt.TimeoutMs = uint32(timeout)
}

// commandEntries writes what [planner.command] reads, with the command under key.
func commandEntries(key string, attempt *runnerv1.Attempt) []document.Entry {
	command := text(attempt.Target)
	if !attempt.Shell {
		command = oneLine(list(append([]string{attempt.Target}, attempt.Args...), text))
	}
	entries := []document.Entry{entry(key, command), field("dir", attempt.Dir)}
	if attempt.TimeoutMs != 0 {
		entries = append(entries, entry("timeout_ms", number(uint64(attempt.TimeoutMs))))
	}
	return entries
}
