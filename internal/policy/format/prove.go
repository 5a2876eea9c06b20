package format

import (
	"fmt"
	"path"
	"slices"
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
		return p.qualify(claim, review.Prove(p.Model, claim))
	}
	return review.Proof{Decision: policy.Decision{Verdict: policy.Unknown, Why: "there is no model of this policy"}}
}

// qualify withdraws a proof that the tool would not keep to, and has any other name what it leaves out.
func (p *Policy) qualify(claim review.Claim, proof review.Proof) review.Proof {
	if proof.Verdict != policy.Deny || p.Settings == nil {
		return proof
	}
	switch {
	case len(p.Settings.Escapes) > 0:
		proof.Verdict, proof.Why = policy.Unknown, "it holds inside the sandbox, which a command can leave by "+strings.Join(p.Settings.Escapes, ", ")
	case p.Settings.Kept != nil && review.Prove(p.Settings.Kept, claim).Verdict != policy.Deny:
		proof.Verdict, proof.Why = policy.Unknown, `it rests on a glob that the tool skips in whole or in part on this system, as "check" explains`
	default:
		proof.Why = p.Caveat()
	}
	return proof
}

// Caveat names the settings that every proof leaves out and that may allow more, or is empty.
// A key that is known to bear on what happens inside the sandbox is in the model, as a doubt.
func (p *Policy) Caveat() string {
	if p.Settings == nil {
		return ""
	}
	leftOut := slices.Clone(p.Settings.Outside)
	for _, setting := range p.Settings.Unmodelled {
		if setting.Effect != Tightens && !setting.Beside && !slices.Contains(p.Settings.Escapes, setting.Text) {
			leftOut = append(leftOut, setting.Text)
		}
	}
	if len(leftOut) == 0 {
		return ""
	}
	return "it holds for commands inside the sandbox, and leaves out " + strings.Join(leftOut, ", ")
}
