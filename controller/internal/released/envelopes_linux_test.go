package released

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fields records the JSON type of each path. Null, being unknown, goes with any type.
func fields(path string, value any, types map[string]string) map[string]string {
	if value != nil {
		types[path] = fmt.Sprintf("%T", value)
	} else if types[path] == "" {
		types[path] = ""
	}
	if strings.HasSuffix(path, ".specimen") {
		return types // Its keys are this machine's paths.
	}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			fields(path+"."+key, child, types)
		}
	case []any:
		for _, child := range value {
			fields(path+"[]", child, types)
		}
	}
	return types
}

// machineLists are filled or empty according to the kernel and the user.
var machineLists = []string{".warnings[]", ".notes[]", ".stricter[]"}

func keepsFields(t *testing.T, golden, today map[string]any) {
	want, got := fields("", golden, map[string]string{}), fields("", today, map[string]string{})
	for _, path := range slices.Sorted(maps.Keys(want)) {
		typ, emitted := got[path]
		varies := slices.ContainsFunc(machineLists, func(list string) bool { return strings.Contains(path, list) })
		if !emitted && !varies {
			t.Errorf("%s is no longer emitted", path)
		} else if typ != want[path] && typ != "" && want[path] != "" {
			t.Errorf("%s was %s, and is %s", path, want[path], typ)
		}
	}
}

func TestGoldenCommands(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		schema := closedSchema(t)
		for _, line := range r.lines(t, "commands.txt") {
			words := strings.Fields(line)
			for i := range words {
				words[i] = strings.ReplaceAll(words[i], "$DIR", r.file("."))
			}
			// Later commands depend on earlier ones, so this is outside the subtest that -run may skip.
			got := r.run(t, "sandwitness", slices.Concat([]string{"--format", "json"}, words[1:])...)
			t.Run(words[0], func(t *testing.T) {
				saved := filepath.Join(r.dir, "envelopes", words[0]+".json")
				golden, today := decode(t, string(contents(t, saved))), decode(t, got.stdout)
				if err := schema.Validate(today); err != nil {
					t.Error(err)
				}
				if want, got := ending(golden), ending(today); want != got {
					t.Fatalf("it was %s, and is %s: %v", want, got, today["result"])
				}
				if want := golden["result"].(map[string]any)["exit_code"]; want != float64(got.status) {
					t.Errorf("the exit status was %v, and is %d", want, got.status)
				}
				keepsFields(t, golden, today)

				if ending(golden) == "run: ok" || ending(golden) == "test: ok" {
					fresh := filepath.Join(t.TempDir(), "today.json")
					must(t, os.WriteFile(fresh, []byte(got.stdout), 0o600))
					r.succeed(t, "diff", saved, fresh)
				}
			})
		}
	})
}

func ending(envelope map[string]any) string {
	return fmt.Sprintf("%s: %s", envelope["kind"], envelope["result"].(map[string]any)["normalized_outcome"])
}
