package sbpl

import (
	"regexp"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// topOfVolume recognises a pattern for one name at the top of a volume, such as ^/\.Trashes(/|$).
var topOfVolume = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\^(/(?:\\\.)?\w+(?:\(/\|\$\)|/|\$))$`) })

// mountRelativeRegex cannot be evaluated, as the model does not know where volumes are mounted. But a
// path that lacks the name cannot match. Without that, the App Sandbox's answer for every file would be unknown.
func (c *compiler) mountRelativeRegex(call scheme.Call) scheme.Value {
	c.acceptAll(call.Args)
	undecided := c.opaque(call)
	if len(call.Args) != 1 {
		return undecided
	}
	found := topOfVolume().FindStringSubmatch(call.Text(0))
	if found == nil {
		return undecided
	}
	c.in.Allocate(128 + len(found[1]))
	anywhere, err := policy.NewRegex(policy.PathKey, found[1])
	if err != nil {
		return undecided
	}
	return c.allOf([]*filter{c.leaf(anywhere), undecided})
}
