//go:build !linux

package launch

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
)

// refuseLinuxOptions makes an exception of "*", which is how "sandwitness check" asks
// for a list of what is not enforced. On other systems that list is empty.
func (o *Options) refuseLinuxOptions(system string) error {
	if o.Mode == "" && (len(o.AllowUnenforced) == 0 || slices.Contains(o.AllowUnenforced, "*")) {
		return nil
	}
	return badRequest("--enforce and --allow-unenforced are for Linux; %s enforces the whole policy", system)
}

func badRequest(format string, args ...any) error {
	return diag.Errorf(diag.BadRequest, diag.Position{}, format, args...)
}
