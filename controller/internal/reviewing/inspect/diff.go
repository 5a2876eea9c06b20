package inspect

import (
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/review"
)

// The outcomes of a comparison of policies that does not pass.
const (
	different envelope.Outcome = "different"
	inexact   envelope.Outcome = "inexact"
)

// A Difference is the data of a "diff" envelope for two policies.
type Difference struct {
	Changes []Change `json:"changes"`
	Exact   bool     `json:"exact"`
	// Doubts say why the answer is not exact.
	Doubts []string `json:"doubts"`
	OS     string   `json:"os"`
}

// A Change is a set of requests whose verdict changed. Its operation, kind and
// example are a question for "explain".
type Change struct {
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Example   string `json:"example"`
	// Given is what else must hold of the example, such as its type of file.
	Given     text           `json:"given"`
	From      string         `json:"from"`
	To        string         `json:"to"`
	NewAccess bool           `json:"new_access"`
	FromRule  *evidence.Rule `json:"from_rule"`
	ToRule    *evidence.Rule `json:"to_rule"`
}

// Diff compares two policies that have compiled. With tighteningPasses, it fails
// only for what may be new access.
func Diff(before, after *format.Policy, tighteningPasses bool) (*Difference, error) {
	found := before.Compare(after)
	if found == nil {
		return nil, fmt.Errorf("a policy in %s cannot be compared with one in %s\nhint: run one specimen under each, and compare the envelopes",
			before.Format.Name, after.Format.Name)
	}
	d := &Difference{Changes: envelope.Map(found.Changes, change), Exact: len(found.Doubts) == 0, Doubts: envelope.List(found.Doubts), OS: after.Environment.OS}
	widened := 0
	for _, c := range d.Changes {
		if c.NewAccess {
			widened++
		}
	}
	switch {
	case widened > 0:
		return d, different.Errorf("the new policy allows what the old one did not")
	case len(d.Changes) > 0 && !tighteningPasses:
		return d, different.Errorf("the new policy denies what the old one did not")
	case !d.Exact:
		return d, inexact.Errorf("the comparison is not exact, so there may be new access")
	}
	return d, nil
}

func change(c review.Change) Change {
	kind, example := c.Example.Describe()
	return Change{
		Operation: c.Operation, Kind: kind, Example: example, Given: text(given(&c.Example, kind)),
		From: c.From.Verdict.String(), To: c.To.Verdict.String(), NewAccess: c.Widens(),
		FromRule: evidence.Cite(c.From.Rule), ToRule: evidence.Cite(c.To.Rule),
	}
}

func given(subject *policy.Subject, kind string) string {
	socket := subject.Socket
	_, plain := subject.Describe()
	usual, _, _ := policy.ParseSubject("signal", kind, plain)
	switch {
	case subject.Path != "" && subject.NameKind != "":
		return fmt.Sprintf("the %s is %q", subject.NameKind, subject.Name)
	case socket == nil && subject.Vnode != 0:
		return "the file is of type " + subject.Vnode.String()
	case socket != nil && socket.Local.IsValid() && socket.Remote.IsValid():
		return "the socket's own address is " + socket.Local.String()
	case socket != nil && subject.Path != "" && socket.Type != "SOCK_STREAM":
		return "the socket is of type " + socket.Type
	case subject.Process == usual.Process:
		return ""
	case subject.Process&policy.SameGroup == 0:
		return "the process is in the sandbox, in another process group"
	default:
		return "the process is in the caller's process group, and is not its child"
	}
}
