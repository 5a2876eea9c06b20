package inspect

import (
	"maps"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// An agent's settings look their paths up, so HOME, CWD and TMPDIR cannot be left open as in a
// profile. They are compared with this machine's folders, and then with each of them elsewhere.

// standInCases returns the case of this machine, and one for each folder that is not given.
func standInCases(given map[string]string) []inputCase {
	here := anyMachine()
	for in, value := range here {
		here[in] = setting{words: "is this machine's", texts: value.texts}
	}
	cases := []inputCase{here}
	for _, in := range here.inputs() {
		if given[in.name] == "" {
			cases = append(cases, here.with(in, textSetting(in, "/another/"+strings.ToLower(in.name))))
		}
	}
	return cases
}

// withStandIns adds a case's folders to the parameters, but for those that a specimen fixes.
func withStandIns(params, folders map[string]string, document format.Document) map[string]string {
	all := map[string]string{}
	maps.Copy(all, params)
	for name, folder := range folders {
		isFixed := document.Params[name] != "" || name == "CWD" && document.HasVariables
		if !isFixed && !policy.HasPlaceholder(folder) {
			all[name] = folder
		}
	}
	return all
}
