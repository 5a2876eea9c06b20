package seatbelt

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// LogProgram reads the unified log.
const LogProgram = "/usr/bin/log"

const logTimeout = 20 * time.Second

// fromSandbox is the predicate for the kernel's reports and sandboxd's.
const fromSandbox = `((processID == 0 AND senderImagePath CONTAINS "/Sandbox") OR subsystem == "com.apple.sandbox.reporting")`

// An Event is one of the sandbox's reports.
type Event struct {
	PID                              int32
	Process, Operation, Target, Line string
	Allowed                          bool
}

// The record is the kernel's or sandboxd's, so the pid is only in its text.
var report = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:Sandbox|System Policy): (.+?)\((\d+)\) (allow|deny)(?:\(\d+\))? ([^\s<]+)\S* *(.*)`)
})

// parseEvent reads a record's first line. One from sandboxd has many more.
func parseEvent(message string) (Event, bool) {
	line, _, _ := strings.Cut(message, "\n")
	match := report().FindStringSubmatch(line)
	if match == nil {
		return Event{}, false
	}
	pid, err := strconv.ParseInt(match[2], 10, 32)
	return Event{PID: int32(pid), Process: match[1], Allowed: match[3] == "allow", Operation: match[4], Target: match[5], Line: line}, err == nil
}

// ReadLog returns the reports about some processes, and a capture status. The log
// drops, merges and delays records, so a missing one proves nothing.
func ReadLog(ctx context.Context, program string, since time.Time, pids []int32) (events []Event, status string) {
	var mentions []string
	for _, pid := range pids {
		mentions = append(mentions, fmt.Sprintf(`eventMessage CONTAINS "(%d)"`, pid))
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	predicate := fromSandbox + " AND (" + strings.Join(mentions, " OR ") + ")"
	cmd := exec.CommandContext(ctx, program, "show", "--style", "ndjson", "--info", "--debug",
		"--start", since.Format(time.DateTime), "--predicate", predicate)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	switch {
	case strings.Contains(stderr.String(), "Cannot run while sandboxed"):
		return nil, "blocked"
	case err != nil:
		return nil, "error"
	}
	status = "captured"
	for line := range bytes.Lines(output) {
		if line[0] != '{' {
			continue // the banner
		}
		var record struct{ EventMessage string }
		if json.Unmarshal(line, &record) != nil {
			status = "parse_error"
		} else if event, ok := parseEvent(record.EventMessage); ok && slices.Contains(pids, event.PID) {
			events = append(events, event)
		}
	}
	return events, status
}

// Concerns reports whether the event is about an operation on a subject, which is
// given as its filter's kind and value.
func (e Event) Concerns(operation, kind, value string) bool {
	if e.Operation != operation {
		return false
	}
	switch kind {
	case "none", "target":
		return true
	case "remote_tcp", "remote_udp", "local_tcp", "local_udp":
		// The log hides the host, as in remote:*:443.
		return strings.HasSuffix(e.Target, value[strings.LastIndex(value, ":"):])
	default:
		return e.Target == value
	}
}

// LogStart returns where to read from: a little before the run began, or earlier
// if the span last, such as "10s" or "2d", reaches further back from now.
func LogStart(began, now time.Time, last string) time.Time {
	const slack = 2 * time.Second
	number := strings.TrimRight(last, "smhd")
	count, _ := strconv.ParseUint(number, 10, 16) // no number is no span, and a huge one is capped
	seconds := map[string]uint64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[last[len(number):]]
	return now.Add(-max(time.Duration(count*seconds)*time.Second, now.Sub(began)+slack))
}
