package document

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzJSON holds our walker to the values that encoding/json reads.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a": {"b": [1, "\u00e9"]}, "c": false}`, `[-1.5e3,true,null,"\\\"",{},[]]`, "0"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, got any
		if !utf8.Valid(data) || json.Unmarshal(data, &want) != nil {
			t.Skip()
		}
		root, fault := parseJSON(data)
		if fault != nil {
			if !strings.Contains(fault.Message, "duplicate key") && bytes.Count(data, []byte("[")) < MaxNesting/2 {
				t.Fatal(fault)
			}
			return
		}
		if err := json.Unmarshal(appendJSON(nil, root), &got); err != nil || !reflect.DeepEqual(want, got) {
			t.Fatalf("got %v (%v), want %v", got, err, want)
		}
	})
}
