package seatbelt

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// Reporting is a profile that allows everything and reports it. The tag, of
// letters and digits, tells its records from those of other sandboxes.
func Reporting(tag string) string {
	// The default is given only once, as a second rule for it might not replace the first one's modifiers.
	reported := syntax.Rule(policy.Allow, "default", "(with report)", syntax.Form("with", "message", syntax.String(tag)))
	return strings.Replace(sbpl.AllowEverything, "(allow default)", string(reported), 1)
}

// A recorded access is a line of --record.
type recorded struct {
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Target    string `json:"target"`
	Allowed   bool   `json:"allowed"`
}

func (e Event) recorded() recorded {
	line := recorded{Operation: e.Operation, Target: e.Target, Allowed: e.Allowed}
	if end, address, _ := strings.Cut(e.Target, ":"); end == "remote" || end == "local" {
		// The log gives neither the host nor the protocol, so this stands for any host, by TCP.
		line.Kind, line.Target = end+"_tcp", "0.0.0.0:"+address[strings.LastIndex(address, ":")+1:]
		return line
	}
	// Some reports label their parts, as in: path:/dev/tty ioctl-command:(_IO "t" 19)
	if labelled, ok := strings.CutPrefix(e.Target, "path:"); ok {
		line.Target, _, _ = strings.Cut(labelled, " ioctl-command:")
	}
	_, line.Kind, _ = policy.ParseSubject(policy.Operation(e.Operation), "", line.Target) // The reader reports a target that it cannot use.
	return line
}
