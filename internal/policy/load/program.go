package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// ForProgram is [Compile] for a policy that is to confine a real program. A specimen's
// steps start in ${WORK}, and the program starts in the current directory, so that is ${WORK}.
// It refuses what only a run of the specimen gives a meaning to, as a deny on it would protect nothing.
func ForProgram(document format.Document, env format.Environment) (*format.Policy, error) {
	if len(document.Launcher) > 0 {
		return nil, fmt.Errorf("the policy is to be enforced by its launcher, %s, which only a run of the specimen starts\n"+
			"hint: run the program with that launcher, or give the policy's own file to use Sandwitness's sandbox", diag.Quote(document.Launcher[0]))
	}
	env.Fallbacks, env.Lookup = host.Fallbacks(), host.Lookup
	if !document.HasVariables {
		return Compile(document, env)
	}
	env.Work = env.Fallbacks["CWD"]
	params := overlay(document.Params, env.Params)
	for _, name := range []string{"HOME", "CWD", "TMPDIR"} {
		if _, given := env.Params[name]; !given && strings.HasPrefix(params[name], "${WORK}/") {
			return nil, fmt.Errorf("the parameter %s is %s, a fixture that stands for the real one\n"+
				"hint: give the profile in place of the specimen, or -D %[1]s=DIR", name, params[name])
		}
	}
	texts := slices.Sorted(maps.Values(params))
	if document.Pledge != nil {
		for _, unveil := range document.Pledge.Unveil {
			texts = append(texts, unveil.Name)
		}
	}
	for _, text := range texts {
		if _, err := env.Variables().Expand(text); err != nil {
			return nil, err
		}
	}
	return Compile(document, env)
}
