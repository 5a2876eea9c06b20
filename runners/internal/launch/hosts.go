package launch

import (
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// refuseHosts is for a back end that cannot enforce a host list, and so would run the policy more open than written.
func refuseHosts(p *format.Policy, backEnd string) error {
	if p.Model == nil || !p.Model.NamesHosts() {
		return nil
	}
	return diag.Errorf(diag.BadRequest, p.Model.HostRules()[0].Pos, "%s cannot enforce a host list", backEnd)
}
