//go:build linux

package broker

import (
	"maps"
	"slices"
	"sync"
)

// byThread is a table by thread id.
type byThread[T any] struct {
	mutex   sync.Mutex
	entries map[int]T
}

func (t *byThread[T]) put(id int, value T) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.entries == nil {
		t.entries = map[int]T{}
	}
	t.entries[id] = value
}

func (t *byThread[T]) isEmpty() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return len(t.entries) == 0
}

func (t *byThread[T]) get(id int) (value T, found bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	value, found = t.entries[id]
	return value, found
}

func (t *byThread[T]) all() []T {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Collect(maps.Values(t.entries))
}

// take removes an entry. Of several threads that try at once, one finds it.
func (t *byThread[T]) take(id int) (value T, found bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	value, found = t.entries[id]
	delete(t.entries, id)
	return value, found
}
