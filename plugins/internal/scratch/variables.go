package scratch

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Variables are the values of ${NAME}, by name.
type Variables map[string]string

// Expand substitutes the variables in text, where $${ stands for ${.
func (v Variables) Expand(text string) (string, error) {
	return v.expand(text, true)
}

// expand leaves what it does not know exactly as it is, unless strict: a
// fixture may be a script or a Makefile with variables of its own.
func (v Variables) expand(text string, strict bool) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			out.WriteString(text)
			return out.String(), nil
		}
		// Stopping at the next "$" keeps the work linear.
		end := strings.IndexAny(after, "$}")
		closed := end >= 0 && after[end] == '}'
		value, known := "", false
		if closed {
			value, known = v[after[:end]]
		}
		text = after
		switch {
		case strings.HasSuffix(before, "$") && (strict || known):
			out.WriteString(before + "{")
		case known:
			out.WriteString(before + value)
			text = after[end+1:]
		case strict && closed:
			names := strings.Join(slices.Sorted(maps.Keys(v)), "}, ${")
			return "", fmt.Errorf("unknown variable %q: the known ones are ${%s}; write $${ for a literal ${",
				"${"+after[:end]+"}", names)
		default:
			out.WriteString(before + "${")
		}
	}
}

// inJSON returns the variables as they are spelled inside a JSON string.
func (v Variables) inJSON() Variables {
	escaped := make(Variables, len(v))
	for name, value := range v {
		quoted, _ := json.Marshal(value) // every string can be encoded
		escaped[name] = string(quoted[1 : len(quoted)-1])
	}
	return escaped
}

// substitute rewrites request in place, but for its listeners and its policy's
// source.
func (v Variables) substitute(request *runnerv1.RunRequest) error {
	var first error
	expand := func(variables Variables, where string, texts ...*string) {
		for _, text := range texts {
			expanded, err := variables.Expand(*text)
			if err != nil && first == nil {
				first = fmt.Errorf("%s: %w", where, err)
			}
			*text = expanded
		}
	}
	if policy := request.GetPolicy(); policy != nil {
		for _, name := range slices.Sorted(maps.Keys(policy.Params)) {
			value := policy.Params[name]
			expand(v, fmt.Sprintf("parameter %q", name), &value)
			policy.Params[name] = value
		}
		if policy.OptionsJson != "" {
			expand(v.inJSON(), "policy options", &policy.OptionsJson)
		}
		for _, unveil := range policy.GetPledge().GetUnveil() {
			expand(v, "unveil path", &unveil.Path)
		}
	}
	fixtures := request.GetFixtures()
	for i := range fixtures.GetDirs() {
		expand(v, "fixture directory", &fixtures.Dirs[i])
	}
	for _, file := range fixtures.GetFiles() {
		expand(v, "fixture file", &file.Path)
		content, _ := v.expand(string(file.Content), false) // fails only when strict
		file.Content = []byte(content)
	}
	for _, link := range fixtures.GetSymlinks() {
		expand(v, "fixture symlink", &link.Path, &link.Target)
	}
	for _, port := range request.GetPorts() {
		expand(v, "instrumentation port", &port.Path)
	}
	for _, step := range request.GetSteps() {
		where := fmt.Sprintf("step %q", step.GetId())
		if attempt := step.GetAttempt(); attempt != nil {
			expand(v, where, &attempt.Target, &attempt.To)
			for i := range attempt.Args {
				expand(v, where, &attempt.Args[i])
			}
		}
		if query := step.GetQuery(); query != nil {
			expand(v, where, &query.FilterValue)
		}
	}
	return first
}
