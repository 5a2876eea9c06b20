//go:build linux

package broker

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// A domain is all that binds a process: the first policy, those of the sandboxes
// nested in it, and the Landlock rulesets that programs have applied to themselves.
// It never changes; a process that adds to it moves to a new one.
type domain struct {
	outer    *domain
	layers   []*Layer
	rulesets []*os.File
	// watched are the actions that any layer may refuse or report.
	watched [policy.ActionCount]bool
	// carries is set if a layer governs calls that the first filter lets through, which
	// the tracer must then carry to us.
	carries bool
}

func (d *domain) withLayer(layer *Layer) *domain {
	inner := *d
	inner.outer, inner.layers = d, append(slices.Clip(d.layers), layer)
	for action, watched := range layer.Watched {
		inner.watched[action] = inner.watched[action] || watched
	}
	return &inner
}

func (d *domain) withRuleset(ruleset *os.File) *domain {
	inner := *d
	inner.outer, inner.rulesets = d, append(slices.Clip(d.rulesets), ruleset)
	return &inner
}

// isWithin reports whether a domain is another, or was made from it.
func (d *domain) isWithin(other *domain) bool {
	return d != nil && (d == other || d.outer.isWithin(other))
}

// domains knows which domain each process is in. Its number is kept in a resource
// limit that Linux no longer uses, which children inherit and which the filter lets
// nobody in the sandbox set.
type domains struct {
	root *domain
	// entering is held from reading a process's domain until it has a new one.
	entering sync.Mutex

	mutex sync.RWMutex
	// made counts the domains so far, and live has those that have not ended.
	made uint64
	live map[uint64]*domain
}

const (
	maxDomains = 4096
	// firstMark is the limit that stands for domain 0. Later ones count down, as
	// a limit can only be lowered.
	firstMark = 1 << 30
)

func (d *domains) of(id int) (*domain, error) {
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	if d.made == 0 {
		return d.root, nil
	}
	limit, err := procfs.Limit(id, calls.DomainLimit)
	if err != nil {
		return nil, err
	}
	number := firstMark - limit.Max
	if number >= d.made {
		return d.root, nil
	}
	if found := d.live[number]; found != nil {
		return found, nil
	}
	return nil, errors.New("the nested sandbox that it belongs to has been killed")
}

// enter moves a process to a new domain.
func (d *domains) enter(id int, inner *domain) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if len(d.live) == maxDomains {
		return errors.New("programs have made more sandboxes of their own than the 4096 that the broker follows")
	}
	mark := firstMark - d.made
	if err := unix.Prlimit(id, calls.DomainLimit, &unix.Rlimit{Cur: mark, Max: mark}, nil); err != nil {
		return err
	}
	if d.live == nil {
		d.live = map[uint64]*domain{}
	}
	d.live[d.made] = inner
	d.made++
	return nil
}

// end forgets a domain and those made from it. Any process left in them is refused everything.
func (d *domains) end(ended *domain) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	maps.DeleteFunc(d.live, func(_ uint64, other *domain) bool { return other.isWithin(ended) })
}

// contains reports whether any domain passes a test.
func (d *domains) contains(test func(*domain) bool) bool {
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(d.live)), test)
}
