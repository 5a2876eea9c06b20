package lint

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// pathOf returns a leaf's filter if it is a literal, subpath or prefix.
func pathOf(leaf policy.Leaf) (policy.Text, bool) {
	text, ok := leaf.Filter.(policy.Text)
	return text, ok && text.Key == policy.PathKey
}

// A pathUse is a literal, subpath or prefix in a rule.
type pathUse struct {
	policy.Leaf
	rule *policy.Rule
	text policy.Text
}

func pathUses(rules []*policy.Rule) (uses []pathUse) {
	for _, rule := range rules {
		for _, leaf := range policy.Leaves(rule.Filter) {
			if text, ok := pathOf(leaf); ok {
				uses = append(uses, pathUse{leaf, rule, text})
			}
		}
	}
	return uses
}

// grants reports whether matching the path makes for more access.
func (u pathUse) grants() bool { return (u.rule.Verdict == policy.Allow) != u.Negated }

// unremarkable is a file name that no rule singles out.
const unremarkable = "some-file"

// sample returns a path that stands for the bulk of what a filter matches, and so
// is clear of any exception made inside it.
func sample(text policy.Text) string {
	switch text.Match {
	case policy.Subpath:
		return strings.TrimSuffix(text.Value, "/") + "/" + unremarkable
	case policy.Prefix:
		return text.Value + unremarkable
	default:
		return text.Value
	}
}

// subject is a regular file, or a unix socket if op is a network's.
func (l *linter) subject(op policy.Operation, path string) *policy.Subject {
	subject := &policy.Subject{Path: path, Vnode: policy.RegularFile}
	if l.within(op, "network*") {
		subject.Vnode, subject.Socket = policy.SocketFile, &policy.Socket{Domain: "AF_UNIX", Type: "SOCK_STREAM"}
	}
	return subject
}

func (l *linter) decide(op policy.Operation, path string) policy.Decision {
	return l.model.Decide(op, l.subject(op, path))
}

func (l *linter) allows(op policy.Operation, path string) bool {
	return l.decide(op, path).Verdict == policy.Allow
}
