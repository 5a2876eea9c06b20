package scratch

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// inJSON returns the variables as they are spelled inside a JSON string.
func inJSON(v format.Variables) format.Variables {
	escaped := make(format.Variables, len(v))
	for name, value := range v {
		quoted, _ := json.Marshal(value) // every string can be encoded
		escaped[name] = string(quoted[1 : len(quoted)-1])
	}
	return escaped
}

// substitute rewrites request in place, but for its listeners and its policy's
// source.
func substitute(v format.Variables, request *runnerv1.RunRequest) error {
	var first error
	expand := func(variables format.Variables, where string, texts ...*string) {
		for _, text := range texts {
			expanded, err := variables.Expand(*text)
			if err != nil && first == nil {
				first = fmt.Errorf("%s: %w", where, err)
			}
			*text = expanded
		}
	}
	for _, view := range request.ByActor() {
		policy := view.GetPolicy()
		if policy == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(policy.Params)) {
			value := policy.Params[name]
			expand(v, fmt.Sprintf("parameter %q", name), &value)
			policy.Params[name] = value
		}
		if policy.OptionsJson != "" {
			expand(inJSON(v), "policy options", &policy.OptionsJson)
		}
		for _, unveil := range policy.GetPledge().GetUnveil() {
			expand(v, "unveil path", &unveil.Path)
		}
	}
	fixtures := request.GetFixtures()
	for _, copied := range fixtures.GetCopies() {
		expand(v, "fixture copy", &copied.Path)
	}
	for i := range fixtures.GetDirs() {
		expand(v, "fixture directory", &fixtures.Dirs[i])
	}
	for _, file := range fixtures.GetFiles() {
		expand(v, "fixture file", &file.Path)
		file.Content = []byte(v.ExpandKnown(string(file.Content)))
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
			// A script has variables of its own, and is left to [Dir.Script].
			if !attempt.Shell {
				expand(v, where, &attempt.Target)
			}
			expand(v, where, &attempt.To, &attempt.Dir)
			for i := range attempt.Args {
				expand(v, where, &attempt.Args[i])
			}
		}
		for _, paths := range [][]string{step.GetNever().GetOutside(), step.GetNever().GetUnder()} {
			for i := range paths {
				expand(v, where, &paths[i])
			}
		}
		if query := step.GetQuery(); query != nil {
			expand(v, where, &query.FilterValue)
		}
	}
	return first
}
