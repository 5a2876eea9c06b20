package apps

import (
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/confining/setup"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// supply finds the parameters that a profile reads, given the flags that name it to sandwitness-exec.
func supply(flags []string, run setup.Run) (setup.Supplied, error) {
	if len(flags) < 2 || flags[0] != "-p" {
		return setup.Supplied{}, nil // Only SBPL reads parameters.
	}
	compiled, err := compile(load.Text(load.CommandLine, flags[1]))
	if err != nil {
		return setup.Supplied{}, err
	}
	fallbacks := compiled.Environment.Fallbacks
	run.Home, run.Dir, run.TempDir, run.Policy = fallbacks["HOME"], fallbacks["CWD"], fallbacks["TMPDIR"], compiled.Model
	return setup.Supply(run, compiled.ParamsOptional)
}

// definitions returns the flags that give parameters to sandwitness-exec.
func definitions(params map[string]string) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		args = append(args, "-D", name+"="+params[name])
	}
	return args
}
