package policy

import (
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
)

const (
	opData     Operation = "file-read-data"
	opMetadata Operation = "file-read-metadata"
	opRead     Operation = "file-read*"
	opFile     Operation = "file*"
	opLink     Operation = "file-link"
	opSetID    Operation = "file-write-setugid"
	opOutbound Operation = "network-outbound"
	opDefault  Operation = "default"
)

var testParents = map[Operation]Operation{
	opData: opRead, opMetadata: opRead, opRead: opFile, opFile: opDefault, opOutbound: opDefault,
	opLink: opFile, opSetID: opFile,
}

var testVocabulary = Vocabulary{
	Parent: func(op Operation) (Operation, bool) {
		parent, ok := testParents[op]
		return parent, ok
	},
	Builtin: func(op Operation) (Verdict, bool) {
		if op == opLink {
			return Allow, true
		}
		return Deny, op == opSetID
	},
	Needs: func(action Action) []Operation {
		return map[Action][]Operation{
			Read: {opData}, Connect: {opOutbound}, LinkFrom: {opLink, opData, opMetadata},
		}[action]
	},
}

func allow(op Operation, filter Filter) *Rule {
	return &Rule{Verdict: Allow, Operation: op, Filter: filter, Pos: diag.Position{Line: 1}}
}

func deny(op Operation, filter Filter) *Rule {
	return &Rule{Verdict: Deny, Operation: op, Filter: filter, Pos: diag.Position{Line: 1}}
}

func policyOf(rules ...*Rule) *Policy { return New(testVocabulary, rules, Options{}) }

func literal(path string) Filter { return Text{Key: PathKey, Match: Literal, Value: path} }
func subpath(path string) Filter { return Text{Key: PathKey, Match: Subpath, Value: path} }
func prefix(path string) Filter  { return Text{Key: PathKey, Match: Prefix, Value: path} }

func regex(pattern string) *Regex {
	r, err := NewRegex(PathKey, pattern)
	if err != nil {
		panic(pattern + ": " + err.Error())
	}
	return r
}

var opaque = Opaque{Text: "(device-major 1)", Why: "devices are not modelled"}

func query(t *testing.T, op Operation, kind, value string) Subject {
	t.Helper()
	subject, _, err := ParseSubject(op, kind, value)
	if err != nil {
		t.Fatal(err)
	}
	return subject
}

// verdictUnder shows a filter's value as the verdict of a lone rule that allows.
func verdictUnder(filter Filter, subject Subject) Decision {
	return policyOf(allow(opData, filter)).Decide(opData, &subject)
}
