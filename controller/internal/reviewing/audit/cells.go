package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// Run audits each variant of a policy, and passes only if each does alone.
// Unless it refuses the policy, it returns what it learnt beside any error.
func Run(ctx context.Context, runners *pool.Pool, variants []load.Variant, options pool.Options) (*Report, error) {
	for _, v := range variants {
		// The stand-ins are confined by a profile, which could not be made to decide as a
		// policy does whose rules are not on SBPL's operations.
		if v.Policy.Format.Operation != nil {
			return nil, inCell(v.Cell, fmt.Errorf("audit tries denies of SBPL's operations, and a %s policy has none", v.Policy.Format.Name))
		}
	}
	all := &Report{Findings: []Finding{}, Held: []Trial{}, DeadDenies: []DeadDeny{}, NotTried: []Skip{}, Advice: []string{}, Exhaustive: true}
	var failures []error
	for _, v := range variants {
		report, err := tryWays(ctx, runners, v, len(all.Findings)+1, options)
		all.merge(report)
		if err != nil {
			return all, inCell(v.Cell, err)
		}
		if err := report.outcome(); err != nil {
			failures = append(failures, inCell(v.Cell, err))
		}
	}
	if len(failures) == 0 {
		return all, nil
	}
	gravestFirst := []envelope.Outcome{wayRound, deadDenyFound, nothingTried, incomplete}
	return all, slices.MinFunc(failures, func(a, b error) int {
		return slices.Index(gravestFirst, envelope.OutcomeOf(a)) - slices.Index(gravestFirst, envelope.OutcomeOf(b))
	})
}

func inCell(cell string, err error) error {
	if cell == "" {
		return err
	}
	return envelope.OutcomeOf(err).Errorf("in the cell %s: %w", diag.Quote(cell), err)
}

// merge adds the report on another variant. A dead deny that several have is listed for the first.
func (r *Report) merge(other *Report) {
	r.Fidelity = cmp.Or(r.Fidelity, other.Fidelity)
	r.Held = append(r.Held, other.Held...)
	r.NotTried = append(r.NotTried, other.NotTried...)
	r.Exhaustive = r.Exhaustive && other.Exhaustive
	for _, finding := range other.Findings {
		r.Findings = append(r.Findings, finding)
		for _, rule := range finding.Advice {
			if !slices.Contains(r.Advice, rule) {
				r.Advice = append(r.Advice, rule)
			}
		}
	}
	for _, dead := range other.DeadDenies {
		if !slices.ContainsFunc(r.DeadDenies, func(known DeadDeny) bool { return known.Diagnostic == dead.Diagnostic }) {
			r.DeadDenies = append(r.DeadDenies, dead)
		}
	}
}
