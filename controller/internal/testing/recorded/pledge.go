package recorded

import (
	"cmp"
	_ "embed" // for the verdicts
	"encoding/json"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

//go:embed pledge-verdicts.jsonl
var pledgeVerdicts []byte

// A pledgeCase is how one call ends on OpenBSD: "ok", "killed", or an errno's name.
// It was read from OpenBSD's sources, not from a run.
type pledgeCase struct {
	ID, Expect string
	pledge
	Setup   struct{ Dirs, Files []string }
	Attempt attempt
}

type pledge struct {
	Promises *string `json:"promises,omitempty"`
	Unveil   []struct {
		Path        string `json:"path"`
		Permissions string `json:"permissions"`
	} `json:"unveil,omitempty"`
}

func (c pledgeCase) recorded() (id, verdict string) { return c.ID, c.Expect }

func (c pledgeCase) specimen() ([]byte, error) {
	s := specimen{ID: c.ID}
	s.Policy.Format, s.Policy.pledge = "pledge", c.pledge
	s.Fixtures.Dirs, s.Fixtures.Files = c.Setup.Dirs, map[string]file{}
	for _, name := range c.Setup.Files {
		s.Fixtures.Files[name] = file{Mode: "0644"}
	}
	probe := c.Attempt
	switch probe.Action {
	case "fork", "map_exec":
		probe.Target = ""
	case "socket":
		probe.Target = strings.Replace(probe.Target, "inet", "tcp", 1)
	case "tcp_connect":
		probe.Target, s.Fixtures.Listeners = "${peer}", map[string]listener{"peer": {Network: "tcp"}}
	}
	s.Plan[0].Attempt = probe
	return json.Marshal(s)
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
