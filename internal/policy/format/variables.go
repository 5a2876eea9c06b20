package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// PlaceholderWork is ${WORK} when no run has made one. Like the real one, it is
// outside the temporary directories that many profiles allow wholesale.
const PlaceholderWork = "/sandwitness/work"

// Escape writes text so that a specimen's substitution of variables gives it back.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Variables are the values of ${NAME}, by name.
type Variables map[string]string

// Expand substitutes the variables in text, where $${ stands for ${. An unknown one is
// an error, and stays as written.
func (v Variables) Expand(text string) (string, error) { return v.expand(text, true) }

// ExpandKnown leaves all that it does not know exactly as it is: a fixture may be a
// script or a Makefile with variables of its own.
func (v Variables) ExpandKnown(text string) string {
	expanded, _ := v.expand(text, false) // it fails only when strict
	return expanded
}

func (v Variables) expand(text string, strict bool) (_ string, err error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, err
		}
		// Stopping at the next "$" keeps the work linear.
		end := strings.IndexAny(after, "$}")
		closed := end >= 0 && after[end] == '}'
		value, known := "", false
		if closed {
			value, known = v[after[:end]]
		}
		switch text = after; {
		case strings.HasSuffix(before, "$") && (strict || known):
			out.WriteString(before + "{")
		case known:
			// A variable may be the root, and no rule matches a path that starts with two slashes.
			if text = after[end+1:]; strings.HasPrefix(text, "/") {
				value = strings.TrimSuffix(value, "/")
			}
			out.WriteString(before + value)
		case strict && closed && err == nil:
			names := strings.Join(slices.Sorted(maps.Keys(v)), "}, ${")
			err = fmt.Errorf("unknown variable %q: the known ones are ${%s}; write $${ for a literal ${", "${"+after[:end]+"}", names)
			fallthrough
		default:
			out.WriteString(before + "${")
		}
	}
}

// Variables returns ${WORK} and ${HOME}, as far as they have values.
func (e *Environment) Variables() Variables {
	variables := Variables{"WORK": e.Work, "HOME": cmp.Or(e.Params["HOME"], e.Fallbacks["HOME"])}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	return variables
}

// Expand substitutes the variables, if the policy is a specimen's. Listeners have
// no address before a run, so other names stay as written.
func (e *Environment) Expand(text string) string {
	if e.Work != "" {
		text, _ = e.Variables().Expand(text)
	}
	return text
}
