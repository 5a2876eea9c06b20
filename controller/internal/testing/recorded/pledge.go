package recorded

import (
	"cmp"
	_ "embed" // for the verdicts
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

//go:embed pledge-verdicts.jsonl
var pledgeVerdicts []byte

// A pledgeCase is how one call ends on OpenBSD: "ok", "killed", or an errno's name.
// It was read from OpenBSD's sources, not from a run.
type pledgeCase struct {
	ID, Expect string
	Promises   *string
	Unveil     []*runnerv1.Unveil
	Setup      struct{ Dirs, Files []string }
	Attempt    probe.Attempt
}

func (c pledgeCase) recorded() (id, verdict string) { return c.ID, c.Expect }

func (c pledgeCase) draft() (*draft, error) {
	d := &draft{policy: &runnerv1.Policy{Format: "pledge", Pledge: &runnerv1.Pledge{Promises: c.Promises, Unveil: c.Unveil}}}
	d.fixtures.Dirs = c.Setup.Dirs
	for _, name := range c.Setup.Files {
		d.addFile(name, "", 0o644)
	}
	d.attempt.Action, d.attempt.Target, d.attempt.To = c.Attempt.Action, c.Attempt.Target, c.Attempt.To
	switch c.Attempt.Action {
	case "fork", "map_exec":
		d.attempt.Target = ""
	case "socket":
		d.attempt.Target = strings.Replace(c.Attempt.Target, "inet", "tcp", 1)
	case "tcp_connect":
		d.attempt.Target = "${peer}"
		d.addPeer("tcp", "")
	}
	return d, nil
}

func (c pledgeCase) read(step *evidence.Step) (kernel, wantModel string) {
	kernel = cmp.Or(string(step.Attempt.ErrnoName), step.Attempt.Outcome)
	if step.Attempt.KilledByPolicy {
		kernel = "killed"
	}
	switch {
	case c.Expect == "ok":
		return kernel, "allow"
	case step.Control != nil && string(step.Control.ErrnoName) == c.Expect:
		return kernel, "" // it fails so with no sandbox too, whatever the policy says
	}
	return kernel, "deny"
}
