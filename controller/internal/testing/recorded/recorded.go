// Package recorded holds verdicts that Seatbelt and pledge are known to give, and
// tries each for real: it changes files only inside ${WORK}, and connects only to loopback.
package recorded

import (
	"bytes"
	_ "embed" // for the verdicts
	"encoding/json"
	"fmt"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

//go:embed seatbelt-verdicts.jsonl
var verdicts []byte

// A Case is Seatbelt's verdict, "allow" or "deny", on one operation under a profile.
type Case struct {
	ID, Profile, Operation, Expect string
	Params                         map[string]string
	Filter                         struct{ Kind, Value string }
}

// Cases returns every known verdict of Seatbelt's.
func Cases() ([]Case, error) { return decode[Case](verdicts) }

func decode[C any](lines []byte) ([]C, error) {
	var cases []C
	for line := range bytes.Lines(lines) {
		var c C
		if err := json.Unmarshal(line, &c); err != nil {
			return nil, fmt.Errorf("verdict %d: %w", len(cases)+1, err)
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// NotTriedError is the reason why a case cannot be tried, anywhere or on this system.
type NotTriedError string

func (e NotTriedError) Error() string { return string(e) }

func (c Case) recorded() (id, verdict string) { return c.ID, c.Expect }

func (c Case) read(step *evidence.Step) (kernel, wantModel string) {
	return string(step.Verdict), c.Expect
}
