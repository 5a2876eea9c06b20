package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// An Actor is one of a specimen's workers, with its own policy.
type Actor struct {
	ID string `json:"actor_id"`
	// SandboxMode is "apply" or "unapplied".
	SandboxMode string `json:"sandbox_mode"`
	// Equipment is "selected" or "unentitled".
	Equipment string `json:"equipment"`
	// PID is that of its first worker.
	PID                 *int32       `json:"pid"`
	PolicyFormat        text         `json:"policy_format"`
	PolicySHA256        text         `json:"policy_sha256"`
	PolicyClosureSHA256 text         `json:"policy_closure_sha256"`
	Launcher            []string     `json:"launcher"`
	SandboxedAfterApply *bool        `json:"sandboxed_after_apply"`
	Enforcement         *Enforcement `json:"enforcement"`
	Hardening           []Hardening  `json:"hardening"`
}

// An Extension names the token that a step is about. It never holds the token itself.
type Extension struct {
	Family      text `json:"family"`
	Authority   text `json:"authority"`
	TokenRef    text `json:"token_ref"`
	Recipient   text `json:"recipient"`
	DeliveryRef text `json:"delivery_ref"`
	HandleRef   text `json:"handle_ref"`
}

func extensionOf(e *runnerv1.Extension) *Extension {
	if e == nil {
		return nil
	}
	return &Extension{
		Family: text(e.Family), Authority: text(e.Authority), TokenRef: text(e.TokenRef),
		Recipient: text(e.Recipient), DeliveryRef: text(e.DeliveryRef), HandleRef: text(e.HandleRef),
	}
}

// describe says what a step does with the extension.
func (e *Extension) describe(action string, target text) string {
	switch action {
	case "issue":
		return fmt.Sprintf("issue %s %s as %s", e.Authority, target, e.TokenRef)
	case "transfer":
		return fmt.Sprintf("transfer %s to %s as %s", e.TokenRef, e.Recipient, e.DeliveryRef)
	case "consume":
		return fmt.Sprintf("consume %s as %s", e.DeliveryRef, e.HandleRef)
	}
	return action + " " + string(e.HandleRef)
}

// Scene names the step's phase and actor. It is empty in a flat plan.
func (s *Step) Scene() string {
	switch {
	case s.PhaseID == "":
		return ""
	case s.ActorID == "":
		return "phase " + s.PhaseID
	}
	return fmt.Sprintf("phase %s, actor %s", s.PhaseID, s.ActorID)
}

// A role is what the recorder knows of one actor, or of the one worker of a specimen that has none.
type role struct {
	Actor
	request  *runnerv1.RunRequest
	prepared *runnerv1.Prepared
	// applied is set while its latest worker has applied the policy.
	applied bool
}

func newRole(request *runnerv1.RunRequest) *role {
	written := request.SoleActor()
	r := &role{request: request, Actor: Actor{
		ID: written.GetId(), SandboxMode: "apply", Equipment: "selected", Hardening: []Hardening{},
		PolicyFormat: text(request.GetPolicy().GetFormat()), Launcher: envelope.List(request.GetPolicy().GetLauncher()),
	}}
	if request.Unapplied() {
		r.SandboxMode = "unapplied"
	}
	if written.GetUnentitled() {
		r.Equipment = "unentitled"
	}
	return r
}

func (r *role) modelled() bool { return fidelities[r.prepared.GetFidelity()] == Modelled }

func (r *role) launched() bool { return len(r.Launcher) > 0 && !r.modelled() }

func (r *Recorder) roleOf(actorID string) (*role, error) {
	if i := slices.IndexFunc(r.roles, func(role *role) bool { return role.ID == actorID }); i >= 0 {
		return r.roles[i], nil
	}
	return nil, fmt.Errorf("it reported on actor %.80q, which is not in the plan", actorID)
}

// describeWorkers fills in what the result says of policies and workers. With actors, the run's own
// fields are those of the first that has a policy, but that its digests and caveats cover them all.
func (r *Recorder) describeWorkers() {
	result := r.result
	var confined []*role
	for _, role := range r.roles {
		if !role.request.Unapplied() {
			source, closure := digests(role.request.GetPolicy())
			role.PolicySHA256, role.PolicyClosureSHA256 = text(source), text(closure)
			confined = append(confined, role)
		}
	}
	lead := r.roles[0]
	if len(confined) > 0 {
		lead = confined[0]
	}
	result.PID, result.Launcher, result.Hardening = lead.PID, lead.Launcher, lead.Hardening
	if prepared := lead.prepared; prepared != nil {
		result.Fidelity, result.Enforcement = fidelities[prepared.Fidelity], enforcementOf(prepared.Enforcement)
	}
	result.PolicyFormat, result.SandboxedAfterApply = cmp.Or(string(lead.PolicyFormat), "none"), lead.SandboxedAfterApply
	result.PolicySHA256, result.PolicyClosureSHA256 = string(lead.PolicySHA256), string(lead.PolicyClosureSHA256)
	if len(r.request.GetActors()) == 0 {
		return
	}
	sources, closures := sha256.New(), sha256.New()
	for _, role := range r.roles {
		result.Actors = append(result.Actors, role.Actor)
		fmt.Fprintf(sources, "%q %s\n", role.ID, role.PolicySHA256)
		fmt.Fprintf(closures, "%q %s\n", role.ID, role.PolicyClosureSHA256)
	}
	result.PolicySHA256, result.PolicyClosureSHA256 = hex.EncodeToString(sources.Sum(nil)), hex.EncodeToString(closures.Sum(nil))
	for _, role := range confined {
		if seen := role.SandboxedAfterApply; seen != nil && !*seen {
			result.SandboxedAfterApply = seen
		}
		if all, own := result.Enforcement, role.Enforcement; all != nil && own != nil {
			all.Stricter, all.Unenforced = union(all.Stricter, own.Stricter), union(all.Unenforced, own.Unenforced)
			all.NotApplicable, all.Layers = union(all.NotApplicable, own.NotApplicable), union(all.Layers, own.Layers)
		}
	}
}

func union[T comparable](all, more []T) []T {
	for _, item := range more {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}
