package scaffold

import (
	"errors"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

func TestAFormatWithItsOwnOperations(t *testing.T) {
	toy := &format.Format{Name: "toy", Operation: func(name string) (format.Operation, error) {
		if name != "peek" {
			return format.Operation{}, errors.New("unknown operation")
		}
		return format.Operation{Name: "peek", Needs: []policy.Operation{"peek"}, Like: "file-read-data"}, nil
	}}
	vocabulary := policy.Vocabulary{
		Parent:  func(policy.Operation) (policy.Operation, bool) { return "", false },
		Builtin: func(policy.Operation) (policy.Verdict, bool) { return policy.Deny, true },
		Needs:   func(policy.Action) []policy.Operation { return []policy.Operation{"peek"} },
	}
	rule := &policy.Rule{
		Verdict: policy.Allow, Operation: "peek", Pos: diag.Position{File: "a.toy", Line: 1},
		Filter: policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: work + "/in"},
	}
	text, err := specimenFor(&format.Policy{
		Format: toy, Model: policy.New(vocabulary, []*policy.Rule{rule}, policy.Options{}), Environment: format.Environment{Lookup: host.Lookup},
	}, ".")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"format: toy", "open_read: ${WORK}/in/file\n    expect: allow", "open_read: ${WORK}/in-other\n    expect: deny"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
