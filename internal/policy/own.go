package policy

import (
	"slices"
	"strings"
)

// Where Linux keeps pseudo-terminals, and POSIX shared memory and semaphores.
const (
	TerminalDir     = "/dev/pts/"
	SharedMemoryDir = "/dev/shm/"
)

// IsSharedMemory reports whether Linux's shm_open or sem_open could have made a path.
func IsSharedMemory(path string) bool {
	name, ok := strings.CutPrefix(path, SharedMemoryDir)
	return ok && name != "" && !strings.Contains(name, "/")
}

// TestsOwn reports whether the rule's filter has an [Own] in it.
func (r *Rule) TestsOwn() bool {
	return slices.ContainsFunc(Leaves(r.Filter), func(leaf Leaf) bool { _, isOwn := leaf.Filter.(Own); return isOwn })
}

// WithoutOwn returns the policy as it is where nothing is known to be the sandbox's own.
func (p *Policy) WithoutOwn() *Policy {
	if !slices.ContainsFunc(p.rules, (*Rule).TestsOwn) {
		return p
	}
	rules := slices.Clone(p.rules)
	for i, rule := range rules {
		if rule.TestsOwn() {
			rules[i] = new(*rule)
			rules[i].Filter = Rewrite(rule.Filter, neverOwn)
		}
	}
	return p.WithRules(rules)
}

func neverOwn(leaf Filter) Filter {
	switch f := leaf.(type) {
	case Own:
		return Fixed{}
	case UnixSocket:
		return UnixSocket{Remote: f.Remote, Path: Rewrite(f.Path, neverOwn)}
	}
	return leaf
}
