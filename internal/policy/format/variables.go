package format

import (
	"cmp"
	"strings"
)

// PlaceholderWork is ${WORK} when no run has made one. Like the real one, it is
// outside the temporary directories that many profiles allow wholesale.
const PlaceholderWork = "/sandwitness/work"

// Escape writes text so that a specimen's substitution of variables gives it back.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Expand substitutes ${WORK} and ${HOME}, if the policy is a specimen's. Listeners have
// no address before a run, so other names stay as written.
func (e *Environment) Expand(text string) string {
	if e.Work == "" {
		return text
	}
	home := cmp.Or(e.Params["HOME"], e.Fallbacks["HOME"], "${HOME}")
	// Either may be the root, and no rule matches a path that starts with two slashes.
	below := func(dir string) string { return strings.TrimSuffix(dir, "/") + "/" }
	return strings.NewReplacer("$${", "${", "${WORK}/", below(e.Work), "${HOME}/", below(home), "${WORK}", e.Work, "${HOME}", home).Replace(text)
}
