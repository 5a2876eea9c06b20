package specimens

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// claim reads a step that has the key "never". The runner checks the claim again, once it
// knows where the paths lead.
func (p *planner) claim(n *document.Node) *runnerv1.Claim {
	p.Object(n, "a never step", "never", "outside", "under", "step_id", "expect", "expect_in")
	claim := review.Claim{
		Operation: p.Required(n, "the step", "never", "file-write*"),
		Outside:   p.claimPaths(n.Get("outside"), "outside"),
		Under:     p.claimPaths(n.Get("under"), "under"),
	}
	if err := claim.Check(); err != nil {
		message, hint, _ := strings.Cut(err.Error(), "\nhint: ")
		p.Fail(n.Position, message, hint)
	}
	p.checkClaimExpectation(n.Get("expect"))
	for _, cell := range p.Mapping(n.Get("expect_in"), "expect_in") {
		p.checkClaimExpectation(cell.Value)
	}
	return &runnerv1.Claim{Operation: claim.Operation, Outside: claim.Outside, Under: claim.Under}
}

func (p *planner) claimPaths(n *document.Node, key string) (paths []string) {
	if n == nil {
		return nil
	}
	items := p.List(n, key)
	if len(items) == 0 {
		p.Fail(n.Position, key+" has no paths", "list at least one, or leave the key out for a claim about every path")
	}
	for _, item := range items {
		name := p.Text(item, "a path")
		if !path.IsAbs(name) && !strings.HasPrefix(name, "${") {
			p.Fail(item.Position, "the path "+diag.Quote(name)+" is not absolute", "start it with /, ${WORK} or ${HOME}; nothing expands ~")
		}
		paths = append(paths, name)
	}
	return paths
}

// checkClaimExpectation keeps an answer that settles nothing from passing.
func (p *planner) checkClaimExpectation(n *document.Node) {
	if n != nil && (n.Kind != document.String || n.Text != "allow" && n.Text != "deny") {
		p.Fail(n.Position, "a never step can expect only deny or allow", "leave it out to require a proof, or write allow where the claim is meant to be broken")
	}
}

func claimEntries(claim *runnerv1.Claim) []document.Entry {
	return []document.Entry{
		field("never", claim.GetOperation()),
		section("outside", oneLine(list(claim.GetOutside(), text))),
		section("under", oneLine(list(claim.GetUnder(), text))),
	}
}
