package agent

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A Host is an entry of a tool's host list.
type Host struct {
	Key     Key
	Verdict policy.Verdict
	Pattern hosts.Pattern
}

// ParseHost reads a pattern that means the same to the tools as to us. They take no prefix of
// addresses, and compare an entry as it is written, so that an international one matches nothing.
func ParseHost(text string) (pattern hosts.Pattern, ok bool) {
	pattern, err := hosts.Parse(text)
	return pattern, err == nil && !strings.ContainsFunc(text, func(r rune) bool { return r == '/' || r >= utf8.RuneSelf })
}

// Hosts adds a host list, unless it allows nothing. The other rules must then deny what
// leaves the machine, which a back end can enforce even if it cannot enforce a list.
func (b *Builder) Hosts(list []Host) {
	if !slices.ContainsFunc(list, func(host Host) bool { return host.Verdict == policy.Allow }) {
		return
	}
	for _, host := range list {
		b.add(host.Verdict, host.Key, policy.Host{Pattern: host.Pattern}, []policy.Operation{Connect})
	}
}
