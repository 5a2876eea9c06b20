package specimens

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{fullYAML, fullJSON, aliasChain(3, "{<<: [*, *]}"), nested(5),
		"policy: {format: pledge, promises: stdio, unveil: [{path: /, permissions: r}]}"} {
		f.Add([]byte(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		// A generated policy.file could name any file on the machine.
		if root, _ := parseDocument("s", data); root.get("policy").get("file") != nil {
			t.Skip()
		}
		s, err := Parse("s", data, dir)
		if err != nil {
			if asError(t, err).Line < 1 || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("an error needs a line and must be safe to print: %q", err)
			}
			return
		}
		seen := map[string]bool{"": true}
		for _, step := range s.Steps {
			if seen[step.Step.Id] || step.Step.Attempt == nil && step.Step.Query == nil {
				t.Fatalf("accepted the step %v", step.Step)
			}
			seen[step.Step.Id] = true
		}
	})
}

// FuzzJSON holds our walker to the values that encoding/json reads.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{fullJSON, `[-1.5e3,true,null,"\\\"",{},[]]`, "0"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got any
		if !utf8.Valid(data) || json.Unmarshal(data, &want) != nil {
			t.Skip()
		}
		root, fault := parseJSON(data)
		if fault != nil {
			if !strings.Contains(fault.Message, "duplicate key") && bytes.Count(data, []byte("[")) < maxNesting/2 {
				t.Fatal(fault)
			}
			return
		}
		if err := json.Unmarshal(appendJSON(nil, root), &got); err != nil || !reflect.DeepEqual(want, got) {
			t.Fatalf("got %v (%v), want %v", got, err, want)
		}
	})
}
