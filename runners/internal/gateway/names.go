package gateway

import (
	"net/netip"
	"slices"
	"sync"
)

const (
	// generationSize is how many other addresses must be used before an idle one can be forgotten.
	generationSize = 8192
	// namesPerAddress bounds the names kept for an address that many hosts share.
	namesPerAddress = 32
)

// A nameTable remembers which names led to an address. Nothing expires by time, because programs
// keep an answer for as long as they like. When the young generation is full, the old one is
// dropped, and an address that is used moves to the young one.
type nameTable struct {
	mu         sync.Mutex
	young, old map[netip.Addr][]string
}

func (t *nameTable) add(address netip.Addr, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := []string{name}
	for _, other := range t.find(address) {
		if other != name && len(names) < namesPerAddress {
			names = append(names, other)
		}
	}
	t.keep(address, names)
}

// names returns the names of an address, the latest first.
func (t *nameTable) names(address netip.Addr) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := t.find(address)
	if names != nil {
		t.keep(address, names)
	}
	return slices.Clone(names)
}

func (t *nameTable) find(address netip.Addr) []string {
	if names, found := t.young[address]; found {
		return names
	}
	return t.old[address]
}

func (t *nameTable) keep(address netip.Addr, names []string) {
	if t.young == nil || len(t.young) >= generationSize {
		t.old, t.young = t.young, map[netip.Addr][]string{}
	}
	t.young[address] = names
}
