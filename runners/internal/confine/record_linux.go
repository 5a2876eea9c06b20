package confine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// A recorder writes each distinct thing that a sandbox does: as JSON for --record,
// and as a rule for a profile's (trace "file").
type recorder struct {
	policy       *policy.Policy
	mutex        sync.Mutex
	record, rule *os.File
	seen         map[access]bool
	traced       map[string]bool
	lost         error
}

type access struct {
	action             policy.Action
	kind, target, host string
	vnode              policy.Vnode
	allowed            bool
}

// A recordEntry is a line of the record.
type recordEntry struct {
	entry
	Action string `json:"action"`
	Type   string `json:"type"`
	// TargetBytes is the target if that is not UTF-8, which a JSON string cannot hold.
	TargetBytes []byte `json:"target_base64,omitempty"`
}

const traceHead = "; A trace by Sandwitness: \"sandwitness simplify\" folds it.\n(version 1)\n"

func traceOutput(path string) host.Output {
	isTrace := func(head []byte) bool { return bytes.HasPrefix(head, []byte(traceHead)) }
	return host.Output{Flag: "trace", Path: path, Kind: host.OutputKind{Name: "trace", Recognise: isTrace}}
}

func openRecorder(model *policy.Policy, record host.Output, trace string) (r *recorder, err error) {
	r = &recorder{policy: model, seen: map[access]bool{}, traced: map[string]bool{}}
	if record.Path != "" {
		if r.record, err = record.Append(); err != nil {
			return nil, err
		}
	}
	if trace != "" {
		if r.rule, err = openTrace(trace); err != nil {
			return nil, fmt.Errorf("trace: %w", err)
		}
	}
	return r, nil
}

// openTrace is stricter than [host.Output.Append], since it is the profile that names the
// file: it follows no link, takes no pipe, and judges the very file that it has opened.
func openTrace(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	head := make([]byte, len(traceHead))
	switch n, err := file.ReadAt(head, 0); {
	case n == 0 && errors.Is(err, io.EOF):
		_, err = file.WriteString(traceHead)
		return file, err
	case string(head) != traceHead:
		return nil, fmt.Errorf("%s exists and is no trace; remove it, or name another file", path)
	}
	return file, nil
}

func (r *recorder) promise(promise pledge.Promises) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.isNew(access{kind: "promise", target: promise.String()}) {
		r.write(recordEntry{entry: entry{Kind: "promise", Target: promise.String(), Allowed: true}})
	}
}

func (r *recorder) isNew(a access) bool {
	seen := r.seen[a]
	r.seen[a] = true
	return !seen
}

func (r *recorder) note(event broker.Event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	kind, target := event.Subject.DescribeForLog()
	if event.Stricter || !r.isNew(access{event.Action, kind, target, event.Subject.HostName(), event.Subject.Vnode, event.Allowed}) {
		return
	}
	line := recordEntry{entry: entryOf(event), Action: event.Action.String(), Type: event.Subject.Vnode.String()}
	if !utf8.ValidString(target) {
		line.TargetBytes = []byte(target)
	}
	r.write(line)
	for _, operation := range r.policy.Needs(event.Action) {
		if rule := string(syntax.RuleFor(policy.Allow, operation, &event.Subject)); r.rule != nil && !r.traced[rule] {
			r.traced[rule] = true
			_, err := fmt.Fprintln(r.rule, rule)
			r.lost = cmp.Or(err, r.lost)
		}
	}
}

func (r *recorder) write(line recordEntry) {
	if r.record != nil {
		r.lost = cmp.Or(json.NewEncoder(r.record).Encode(line), r.lost)
	}
}

// trouble is the error that left the record incomplete, if any did.
func (r *recorder) trouble() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.lost
}
