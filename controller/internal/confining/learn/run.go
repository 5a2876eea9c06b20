// Package learn turns what a program did into a short policy. A record or a trace
// becomes a [Run], its paths are folded into grants, and those are written as
// SBPL or as pledge and unveil.
package learn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// A Run is what a process tree did.
type Run struct {
	// Program is the command's path, or empty for a trace.
	Program string
	// Notes say what the policy leaves out, or grants beyond what was done.
	Notes []string

	accesses []access
	// denied are the accesses to files that the bounding profile refused.
	denied []access
	// rules need no folding.
	rules    []syntax.Expr
	promises pledge.Promises
	// unpromisable is set by a call that no promise allows.
	unpromisable bool
	// behindProxy is set if the program may have asked a proxy for hosts that the record does not show.
	behindProxy bool
	// tmpdir is the TMPDIR that the program was given in place of ours, if any.
	tmpdir string
}

type access struct {
	operation policy.Operation
	subject   policy.Subject
}

func (r *Run) note(format string, args ...any) {
	r.Notes = appendNew(r.Notes, fmt.Sprintf(format, args...))
}

type recordLine struct {
	Operation                        policy.Operation
	Kind, Target, Host, Action, Type string
	Allowed                          bool
	// TargetBytes is set for a target that is not UTF-8.
	TargetBytes []byte `json:"target_base64"`
}

// readRecord reads what "sandwitness-exec --record" wrote. What was denied is not learned.
func (r *Run) readRecord(record io.Reader) error {
	vocabulary := sbpl.Model(nil, host.OS())
	for decoder := json.NewDecoder(record); ; {
		var line recordLine
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			r.markOwn()
			return nil
		} else if err != nil {
			return err
		}
		if err := r.addLine(line, vocabulary); err != nil {
			return err
		}
	}
}

func (r *Run) addLine(line recordLine, vocabulary *policy.Policy) error {
	if line.TargetBytes != nil {
		line.Target = string(line.TargetBytes)
	}
	switch {
	case line.Kind == "promise":
		promise, err := pledge.Parse(line.Target)
		r.promises |= promise
		r.unpromisable = r.unpromisable || promise == 0
		return err
	case !line.Allowed:
		r.note("denied while learning, and so left out: %s %q", line.Operation, cmp.Or(line.Host, line.Target))
		if subject, err := line.subject(line.Operation); err == nil && subject.Path != "" {
			r.denied = append(r.denied, access{line.Operation, subject})
		}
		return nil
	}
	operations := []policy.Operation{line.Operation}
	if action, ok := policy.ActionNamed(line.Action); ok {
		operations = vocabulary.Needs(action)
	}
	for _, operation := range operations {
		subject, err := line.subject(operation)
		if err != nil {
			r.note("left out %s: %v", operation, err)
			continue
		}
		for vnode := policy.RegularFile; vnode <= policy.TTY; vnode++ {
			if line.Type == vnode.String() {
				subject.Vnode = vnode
			}
		}
		r.add(operation, subject)
	}
	return nil
}

func (r *Run) add(operation policy.Operation, subject policy.Subject) {
	r.accesses = append(r.accesses, access{operation, subject})
	// The next run finds what this one made, and looks at it. Python reads the code that it has cached.
	if operation == "file-write-create" {
		next := policy.Operation("file-read-metadata")
		if strings.HasSuffix(subject.Path, ".pyc") {
			next = "file-read-data"
		}
		r.accesses = append(r.accesses, access{next, subject})
	}
}

// made is true of the paths that the program created.
func (r *Run) made() map[string]bool {
	made := map[string]bool{}
	for _, a := range r.accesses {
		made[a.subject.Path] = made[a.subject.Path] || a.subject.Path != "" && (a.operation == "file-write-create" || a.operation == "network-bind")
	}
	return made
}

// ReadTrace reads the rules that (trace "file") wrote.
func ReadTrace(name string, text []byte) (*Run, error) {
	trace, err := compile(name, string(text), nil)
	if err != nil {
		return nil, err
	}
	r := &Run{}
	for _, rule := range trace.Rules() {
		filter, isText := rule.Filter.(policy.Text)
		switch pattern, isHost := rule.HostPattern(); {
		case isHost:
			r.rules = appendNew(r.rules, syntax.Expr(policy.HostRule(rule.Verdict, pattern).Text))
		case rule.Verdict != policy.Allow || rule.Operation == "default" || rule.Pos.File != name:
			return nil, fmt.Errorf("%s:%d: a trace has only rules that each allow one access\nhint: (trace \"file\") in a profile writes one", rule.Pos.File, rule.Pos.Line)
		case isText && filter.Key == policy.PathKey && filter.Match == policy.Literal:
			r.add(rule.Operation, policy.Subject{Path: filter.Value})
		default:
			r.rules = appendNew(r.rules, syntax.Rule(policy.Allow, rule.Operation, syntax.Printer{KeepFixed: true}.Filter(rule.Filter)))
		}
	}
	if len(r.accesses)+len(r.rules) == 0 {
		return nil, fmt.Errorf("%s has no rules\nhint: run a program under a profile with (trace \"file\")", name)
	}
	r.markOwn()
	return r, nil
}

func (a access) String() string { return string(syntax.RuleFor(policy.Allow, a.operation, &a.subject)) }
