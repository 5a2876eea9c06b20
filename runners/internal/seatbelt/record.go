package seatbelt

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// Reporting is a profile that allows everything and reports it. The tag, of
// letters and digits, tells its records from those of other sandboxes.
func Reporting(tag string) string {
	return "(version 1) " + string(syntax.Rule(policy.Allow, "default", "(with report)", syntax.Form("with", "message", syntax.String(tag))))
}

// A recorded access is a line of --record.
type recorded struct {
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Target    string `json:"target"`
	Allowed   bool   `json:"allowed"`
}

// Record writes each distinct access that the log holds for a [Reporting] profile.
func Record(ctx context.Context, program string, since time.Time, tag string, to io.Writer) error {
	events, status := readLog(ctx, program, since, []string{`eventMessage CONTAINS "` + tag + `"`})
	if status != "captured" {
		return fmt.Errorf("cannot read the unified log: %s", status)
	}
	seen := map[recorded]bool{}
	for _, event := range events {
		if line := event.recorded(); !seen[line] {
			seen[line] = true
			if err := json.NewEncoder(to).Encode(line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e Event) recorded() recorded {
	line := recorded{Operation: e.Operation, Target: e.Target, Allowed: e.Allowed}
	if end, address, _ := strings.Cut(e.Target, ":"); end == "remote" || end == "local" {
		// The log gives neither the host nor the protocol, so this stands for any host, by TCP.
		line.Kind, line.Target = end+"_tcp", "0.0.0.0:"+address[strings.LastIndex(address, ":")+1:]
		return line
	}
	_, line.Kind, _ = policy.ParseSubject(policy.Operation(e.Operation), "", e.Target) // The reader reports a target that it cannot use.
	return line
}
