package codexformat

import (
	"cmp"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

const (
	// mostPaths bounds the entries once each is repeated for every workspace root, and a glob for every alternative.
	mostPaths     = 2_000
	mostPathBytes = 256 << 10
	longestPath   = 1_024
	// mostAncestors bounds the work of merging profiles, which copies every key for each ancestor.
	mostAncestors = 100
	// deepestTable is how far down a misplaced key is looked for. None of Codex's tables is deeper.
	deepestTable = 8
)

// fits counts a path towards the limits, and fails the policy if it is past one.
func (c *compiler) fits(key agent.Key, name string) bool {
	c.paths, c.pathBytes = c.paths+1, c.pathBytes+len(name)
	var limit string
	switch {
	case len(name) > longestPath:
		limit = "1,024 bytes in a path"
	case c.paths > mostPaths:
		limit = "2,000 paths"
	case c.pathBytes > mostPathBytes:
		limit = "256 KiB of paths"
	default:
		return true
	}
	c.fault = cmp.Or(c.fault, diag.Errorf(diag.PolicyTooLarge, key.Pos, "the settings have more than the limit of %s", limit))
	return false
}
