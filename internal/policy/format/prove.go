package format

import (
	"fmt"
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/review"
)

// Physical returns a claim about the files that its paths lead to. It refuses one that says nothing.
func (p *Policy) Physical(written review.Claim) (claim review.Claim, err error) {
	claim.Operation = written.Operation
	if claim.Outside, err = p.physicalPaths(written.Outside); err != nil {
		return claim, err
	}
	if claim.Under, err = p.physicalPaths(written.Under); err != nil {
		return claim, err
	}
	return claim, claim.Check()
}

func (p *Policy) physicalPaths(names []string) (physical []string, err error) {
	for _, name := range names {
		if err := p.CheckPath(name); err != nil {
			return nil, err
		}
		if !path.IsAbs(name) {
			return nil, fmt.Errorf("the path %q is not absolute\nhint: start it with /, ${WORK} or ${HOME}", name)
		}
		file := p.Resolve(name, true)
		if file.Err != nil {
			return nil, fmt.Errorf("cannot tell where %q leads: %w", name, file.Err)
		}
		physical = append(physical, file.Path)
	}
	return physical, nil
}

// Prove settles a claim that [Policy.Physical] returned.
func (p *Policy) Prove(claim review.Claim) review.Proof {
	switch {
	case p.Model != nil && p.Format.Prove != nil:
		return p.Format.Prove(p, claim)
	case p.Model != nil && p.Format.Operation == nil:
		return p.noteUnmodelled(review.Prove(p.Model, claim))
	}
	return review.Proof{Decision: policy.Decision{Verdict: policy.Unknown, Why: "there is no model of this policy"}}
}

// noteUnmodelled has a proof name the settings that it leaves out and that may allow more, such as
// commands that run outside the sandbox. A key that bears on what happens inside is in the model, as a doubt.
func (p *Policy) noteUnmodelled(proof review.Proof) review.Proof {
	var leftOut []string
	for _, setting := range p.unmodelled() {
		if setting.Effect != Tightens && !setting.Beside {
			leftOut = append(leftOut, setting.Text)
		}
	}
	if proof.Verdict == policy.Deny && len(leftOut) > 0 {
		proof.Why = "it holds for commands inside the sandbox, and leaves out " + strings.Join(leftOut, ", ")
	}
	return proof
}
