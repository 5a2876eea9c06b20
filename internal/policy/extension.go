package policy

import "slices"

// IssueExtension is the operation of making a token for a file.
const IssueExtension Operation = "file-issue-extension"

// The classes of sandbox extension that a specimen can issue. Neither stands in for the other.
const (
	ReadClass      = "com.apple.app-sandbox.read"
	ReadWriteClass = "com.apple.app-sandbox.read-write"
)

// ClassOf returns the class for an authority, read or read_write, and "" for any other.
func ClassOf(authority string) string {
	return map[string]string{"read": ReadClass, "read_write": ReadWriteClass}[authority]
}

// An Extension is what a process gains by consuming a token: the filter (extension Class)
// then matches the file at Path, which is physical, and everything below it.
type Extension struct{ Class, Path string }

// IsIssuable reports whether a token can have this class. No other class ever matches by a token.
func IsIssuable(class string) bool { return class == ReadClass || class == ReadWriteClass }

// Subject returns what [IssueExtension] is asked about, given the type of the file.
func (e Extension) Subject(vnode Vnode) Subject {
	return Subject{Path: e.Path, Vnode: vnode, NameKind: "extension-class", Name: e.Class}
}

// Holding returns the policy as it is for a process that holds these extensions.
func (p *Policy) Holding(held []Extension) *Policy {
	return p.rewriteExtensions(func(test Fixed) Filter {
		either := Any{test} // It keeps the meaning, for a proof about every process.
		for _, extension := range held {
			if slices.Contains(test.Meaning.Classes, extension.Class) {
				either = append(either, Text{Key: PathKey, Match: Subpath, Value: extension.Path})
			}
		}
		return either
	})
}

// AwaitingExtensions returns a policy whose [Coverage] holds whichever extensions a process
// comes to hold. It is for planning what cannot be changed later, such as a kernel's rules.
func (p *Policy) AwaitingExtensions() *Policy {
	return p.rewriteExtensions(func(Fixed) Filter { return Extended })
}

// rewriteExtensions replaces each filter that a token can satisfy. With none, it returns p itself.
func (p *Policy) rewriteExtensions(replace func(Fixed) Filter) *Policy {
	var rewrite func(Filter) Filter
	rewrite = func(leaf Filter) Filter {
		if socket, isSocket := leaf.(UnixSocket); isSocket {
			return UnixSocket{Remote: socket.Remote, Path: Rewrite(socket.Path, rewrite)}
		}
		if test, ok := extensionTest(leaf); ok {
			return replace(test)
		}
		return leaf
	}
	rules, changed := slices.Clone(p.rules), false
	for i, rule := range rules {
		if slices.ContainsFunc(Leaves(rule.Filter), func(leaf Leaf) bool { _, ok := extensionTest(leaf.Filter); return ok }) {
			rules[i], changed = new(*rule), true
			rules[i].Filter = Rewrite(rule.Filter, rewrite)
		}
	}
	if !changed {
		return p
	}
	return p.WithRules(rules)
}

func extensionTest(leaf Filter) (test Fixed, ok bool) {
	test, ok = leaf.(Fixed)
	return test, ok && test.Meaning != nil && len(test.Meaning.Classes) > 0
}
