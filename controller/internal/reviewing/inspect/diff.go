package inspect

import (
	"cmp"
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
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
	// Assumed names the values that the answer rests on, and that the user did not give.
	Assumed []string `json:"assumed"`
	OS      string   `json:"os"`
}

// A Change is a region of requests whose verdict changed. Its operation, kind and
// example are a question for "explain".
type Change struct {
	Operation string `json:"operation"`
	// Region is a filter in SBPL, or empty for every subject. Except names parts of it that did not change.
	Region text     `json:"region"`
	Except []string `json:"except"`
	// Internet is set if the region has every remote host.
	Internet bool `json:"internet"`
	// Conditions must all hold for the change: a cell, parameters, entitlements, extensions and the like.
	Conditions []string `json:"conditions"`
	Kind       string   `json:"kind"`
	Example    string   `json:"example"`
	// Given is what else must hold of the example, such as its type of file.
	Given     text           `json:"given"`
	From      string         `json:"from"`
	To        string         `json:"to"`
	NewAccess bool           `json:"new_access"`
	FromRule  *evidence.Rule `json:"from_rule"`
	ToRule    *evidence.Rule `json:"to_rule"`
}

// Diff compares two files under every value of what they are gated on. With tighteningPasses,
// it fails only for what may be new access.
func Diff(oldFile, newFile sbpl.Source, env format.Environment, tighteningPasses bool) (*Difference, error) {
	before, err := readSide(oldFile, env.Format, nil)
	if err != nil {
		return nil, err
	}
	return diffFrom(before, newFile, env, tighteningPasses)
}

func diffFrom(before side, newFile sbpl.Source, env format.Environment, tighteningPasses bool) (*Difference, error) {
	after, err := readSide(newFile, env.Format, nil)
	if err != nil {
		return nil, err
	}
	found, err := exploreCells(before, after, env)
	if err != nil {
		return nil, err
	}
	d := &Difference{Changes: envelope.Map(found.Changes, change), Exact: len(found.Doubts) == 0, Doubts: envelope.List(found.Doubts), OS: cmp.Or(env.OS, host.OS())}
	d.Assumed = envelope.List(found.Assumed)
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
		Region: text(c.Filter), Except: envelope.List(c.Except), Internet: c.Internet, Conditions: envelope.List(c.Conditions),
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
	case socket != nil && socket.Host != "" && socket.Remote.Addr() != policy.ExampleAddress():
		return "the name leads to " + socket.Remote.Addr().String()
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
