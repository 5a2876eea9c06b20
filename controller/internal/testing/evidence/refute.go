package evidence

import (
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
)

// doubtProofs takes back each proof that the kernel contradicted in another step, and warns of those behind a launcher.
func (r *Recorder) doubtProofs() {
	var proofs, surprises []*Step
	launched := false
	for i := range r.reported {
		if step := &r.result.Steps[i]; step.Never != nil && step.Verdict == Deny {
			proofs, launched = append(proofs, step), launched || r.reported[i].launched
		} else if step.KernelVerdict() == Allow && slices.Contains(step.DriftFrom, "model") {
			surprises = append(surprises, step)
		}
	}
	if launched {
		r.Warn("a never step is proved on the policy's text, and says nothing of what the launcher does")
	}
	for _, proof := range proofs {
		contradicts := func(step *Step) bool { return step.ActorID == proof.ActorID && proof.Never.forbids(step) }
		if i := slices.IndexFunc(surprises, contradicts); i >= 0 {
			proof.Verdict, proof.Reason = Unknown, fmt.Sprintf("it holds on the model, but in step %q the kernel allowed what it forbids", surprises[i].ID)
			proof.setMismatch("the kernel contradicts the proof")
		}
	}
}

// forbids reports whether the claim is about a step's own call, or about the request that the model denied it.
func (c *Claim) forbids(step *Step) bool {
	entry := probe.Of(string(step.Probe.Kind), step.Probe.Action)
	return c.isAbout(string(step.Model.Operation), string(step.Model.Target)) ||
		entry != nil && c.isAbout(string(entry.Operation), string(step.Attempt.NormalizedPath))
}

func (c *Claim) isAbout(operation, target string) bool {
	holds := func(path string) bool { return policy.Within(target, path) }
	named := matches(c.Operation, operation) || c.Operation+"*" == operation || c.Operation == "default"
	return named && !slices.ContainsFunc(c.Outside, holds) && (len(c.Under) == 0 || slices.ContainsFunc(c.Under, holds))
}
