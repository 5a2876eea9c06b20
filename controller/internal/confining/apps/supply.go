package apps

import (
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/confining/setup"
)

// supply finds the parameters that the profile reads, and that the user did not give.
func (c *confinement) supply(run setup.Run, o Options) (setup.Supplied, error) {
	places := maps.Clone(c.compiled.Environment.Fallbacks)
	maps.Copy(places, c.params)
	run.Home, run.Dir, run.TempDir, run.Policy = places["HOME"], places["CWD"], places["TMPDIR"], c.model()
	wanted := slices.DeleteFunc(slices.Clone(c.compiled.ParamsOptional), func(name string) bool {
		// --no-network shuts those ports, so the user must not be told that they are open.
		// Kernel mode cannot hide a file from stat. It still keeps the file closed.
		return o.NoNetwork && name == "NAMED_PORTS" || o.Enforce == "kernel" && name == "DOTENV_HIDDEN"
	})
	return setup.Supply(run, wanted)
}
