package lint

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A leaf is a filter with no parts, and how it stands in its rule.
type leaf struct {
	filter policy.Filter
	// negated is set under an odd number of require-nots, and narrowed if the
	// leaf's matching is not enough for the rule's.
	negated, narrowed bool
}

func leaves(rule *policy.Rule) []leaf { return leaf{filter: rule.Filter}.appendTo(nil) }

func (l leaf) appendTo(found []leaf) []leaf {
	var parts []policy.Filter
	switch f := l.filter.(type) {
	case nil:
	case policy.Any:
		parts = f
	case policy.All:
		parts, l.narrowed = f, true
	case policy.Not:
		parts, l.negated, l.narrowed = []policy.Filter{f.Filter}, !l.negated, true
	case policy.UnixSocket:
		parts = []policy.Filter{f.Path}
	default:
		return append(found, l)
	}
	for _, l.filter = range parts {
		found = l.appendTo(found)
	}
	return found
}

// path returns the leaf if it is a literal, subpath or prefix.
func (l leaf) path() (policy.Text, bool) {
	text, ok := l.filter.(policy.Text)
	return text, ok && text.Key == policy.PathKey
}

// grants reports whether matching the leaf makes for more access.
func (l leaf) grants(rule *policy.Rule) bool { return (rule.Verdict == policy.Allow) != l.negated }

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

// decide asks about a regular file, or about a unix socket if op is a network's.
func (l *linter) decide(op policy.Operation, path string) policy.Decision {
	subject := policy.Subject{Path: path, Vnode: policy.RegularFile}
	if l.within(op, "network*") {
		subject.Vnode, subject.Socket = policy.SocketFile, &policy.Socket{Domain: "AF_UNIX", Type: "SOCK_STREAM"}
	}
	return l.model.Decide(op, &subject)
}

func (l *linter) allows(op policy.Operation, path string) bool {
	return l.decide(op, path).Verdict == policy.Allow
}
