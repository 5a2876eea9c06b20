package rundiff

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const saved = `{"schema_version": 1, "kind": "run", "result": {"normalized_outcome": "ok"},
"data": {"runner_result": {"specimen_id": "café", "steps": [{"step_id": "a", "verdict": "deny"}]}}}
`

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	want, err := decode(strings.NewReader(saved))
	if err != nil || want[0].Name != "café" {
		t.Fatalf("got %v, %v", want, err)
	}
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		text, _ := e.NewEncoder().String(strings.ReplaceAll(saved, "\n", "\r\n"))
		if got, err := decode(strings.NewReader(text)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%v: got %v, %v", e, got, err)
		}
	}
}

func TestWhatCannotBeComparedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "not an envelope",
		"(version 1)":                         "not an envelope",
		"[1]":                                 "not an envelope",
		`{"policy": {}}`:                      "not an envelope",
		saved[:40]:                            "cut short",
		saved + saved:                         "more text follows",
		`{"kind": "check"}`:                   `envelope of "check"`,
		`{"kind": "run", "schema_version":2}`: "schema_version is 2",
		`{"kind": "run", "schema_version":1}`: "holds no run",
		`{"kind": "test", "schema_version":1, "data": {}}`: "holds no run",
		strings.Replace(saved, `"deny"`, "7", 1):           "damaged",
	} {
		if _, err := decode(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
