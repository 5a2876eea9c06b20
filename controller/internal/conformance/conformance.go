// Package conformance holds verdicts that Seatbelt is known to give, and turns
// each into a specimen that tries the same thing for real: inside ${WORK}, and on
// loopback only.
package conformance

import (
	"bytes"
	_ "embed" // for the verdicts
	"encoding/json"
	"fmt"
)

//go:embed seatbelt-verdicts.jsonl
var verdicts []byte

// A Case is Seatbelt's verdict, "allow" or "deny", on one operation under a profile.
type Case struct {
	ID, Profile, Operation, Expect string
	Params                         map[string]string
	Filter                         struct{ Kind, Value string }
}

// Cases returns every known verdict.
func Cases() ([]Case, error) {
	var cases []Case
	for line := range bytes.Lines(verdicts) {
		var c Case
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

// Compare reads what "sandwitness run" printed for the case's specimen, and
// returns nil if the attempt had Seatbelt's verdict.
func (c Case) Compare(envelope []byte) error {
	var run struct {
		Result struct{ Error string }
		Data   struct {
			Result struct {
				Fidelity string
				Steps    []struct{ Verdict, Reason string }
			} `json:"runner_result"`
		}
	}
	if err := json.Unmarshal(envelope, &run); err != nil {
		return fmt.Errorf("reading the run's result: %w", err)
	}
	switch result := run.Data.Result; {
	case run.Result.Error != "" || len(result.Steps) != 1:
		return fmt.Errorf("the run did not complete: %s", run.Result.Error)
	case result.Fidelity == "modelled":
		return NotTriedError("the run was only predicted")
	case result.Steps[0].Verdict == "unsupported":
		return NotTriedError("the runner cannot attempt it: " + result.Steps[0].Reason)
	case result.Steps[0].Verdict != c.Expect:
		return fmt.Errorf("got %s, and Seatbelt gives %s: %s", result.Steps[0].Verdict, c.Expect, result.Steps[0].Reason)
	}
	return nil
}
