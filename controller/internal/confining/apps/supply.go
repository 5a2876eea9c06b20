package apps

import (
	"maps"

	"github.com/sandwitness/sandwitness/controller/internal/confining/setup"
)

// supply finds the parameters that the profile reads, and that the user did not give.
func (c *confinement) supply(run setup.Run) (setup.Supplied, error) {
	places := maps.Clone(c.compiled.Environment.Fallbacks)
	maps.Copy(places, c.params)
	run.Home, run.Dir, run.TempDir, run.Policy = places["HOME"], places["CWD"], places["TMPDIR"], c.compiled.Model
	return setup.Supply(run, c.compiled.ParamsOptional)
}
