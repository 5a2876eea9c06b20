package htmlreport

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
)

// Limits on what one run shows. The JSON report has the rest.
const (
	mostSteps  = 500
	mostEvents = 8
)

type run struct {
	*suite.Run
	// Anchor is a number, so that no name from a specimen is ever part of a link.
	Anchor, Tone string
	Open         bool

	policies map[string]*policy
}

func runsOf(all []*suite.Run) []*run {
	runs := make([]*run, len(all))
	for i, r := range all {
		runs[i] = &run{Run: r, Anchor: fmt.Sprintf("run-%d", i+1), Tone: tone(r.Status), policies: map[string]*policy{}}
	}
	return runs
}

// Problem is why the run failed or was skipped, unless a failed step shows it.
func (r *run) Problem() string {
	if r.Result.Outcome == envelope.ExpectationFailed {
		return ""
	}
	return strings.Join(r.Remarks, "\n")
}

// Facts say where the evidence came from.
func (r *run) Facts() string {
	facts := []string{r.Evidence().PolicyFormat, string(r.Evidence().Fidelity)}
	if r.ModelledFor != "" {
		facts[1] += " for " + string(r.ModelledFor)
	}
	if r.Data != nil && r.Data.Provenance != nil {
		from := r.Data.Provenance
		facts = append(facts, "runner "+from.Name, fmt.Sprintf("%s %s %s", from.Platform, from.Arch, from.Kernel))
	}
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
}

// Signer says who vouches for the runner's entitlements. It is empty if no runner was reached.
func (r *run) Signer() string {
	if r.Data == nil || r.Data.Provenance == nil {
		return ""
	}
	switch from := r.Data.Provenance; {
	case from.Origin == evidence.Reattached:
		return "nobody (reattached)"
	case from.Origin == evidence.BuiltIn:
		return "nobody (built in)"
	case from.Signer == "":
		return "nobody (modelled)"
	case from.Origin == evidence.ForCell:
		return string(from.Signer) + " (for this cell)"
	default:
		return string(from.Signer)
	}
}

// Entitlements are those that the run had, each with its value unless that is true.
func (r *run) Entitlements() []string {
	return envelope.Map(r.Evidence().Entitlements, func(e evidence.Entitlement) string {
		switch {
		case len(e.Values) > 0:
			return fmt.Sprintf("%s: %s", e.Name, strings.Join(e.Values, ", "))
		case e.JSON != "":
			return e.Name + ": " + e.JSON
		case e.Flag == nil || !*e.Flag:
			return e.Name + ": false"
		}
		return e.Name
	})
}

// Warnings include what the kernel could not enforce.
func (r *run) Warnings() []string {
	warnings := slices.Clone(r.Evidence().Warnings)
	if enforcement := r.Evidence().Enforcement; enforcement != nil {
		for _, gap := range enforcement.Unenforced {
			warnings = append(warnings, fmt.Sprintf("not enforced: %s: %s", gap.Operation, gap.Reason))
		}
	}
	return warnings
}

// Listed are the steps to show, in their order. Failed ones are the last to be left out.
func (r *run) Listed() (listed []*evidence.Step) {
	spare := mostSteps
	for i := range r.Evidence().Steps {
		if r.Evidence().Steps[i].Failed() {
			spare--
		}
	}
	for i := 0; i < len(r.Evidence().Steps) && len(listed) < mostSteps; i++ {
		step := &r.Evidence().Steps[i]
		if !step.Failed() {
			if spare--; spare < 0 {
				continue
			}
		}
		listed = append(listed, step)
	}
	return listed
}

// Unlisted counts the other steps.
func (r *run) Unlisted() int { return max(len(r.Evidence().Steps)-mostSteps, 0) }

// Shown is the part of a step's log that fits in its row.
func (r *run) Shown(log []evidence.LogEvent) []evidence.LogEvent {
	return log[:min(len(log), mostEvents)]
}

// Hidden counts the rest.
func (r *run) Hidden(log []evidence.LogEvent) int { return max(len(log)-mostEvents, 0) }

// Short is text without the scratch directory's random name.
func (r *run) Short(value any) string {
	return text(r.Evidence().WithoutScratch(fmt.Sprint(value)))
}

// A citation names a rule, and links to its line if the page has that.
type citation struct{ Anchor, Place, Text string }

// Cite is nil if there is no rule.
func (r *run) Cite(rule *evidence.Rule) *citation {
	if rule == nil {
		return nil
	}
	c := &citation{Text: r.Short(fmt.Sprintf("%.120s", evidence.OneLine(string(rule.Text))))}
	if rule.Line != nil {
		c.Place = fmt.Sprintf("%s:%d", filepath.Base(string(rule.File)), *rule.Line)
		if p := r.policies[string(rule.File)]; p != nil {
			c.Anchor = p.anchors[int(*rule.Line)]
		}
	}
	return c
}
