// Package heap tunes Go's garbage collector for a process that keeps little and discards much.
package heap

import (
	"runtime"
	"sync"
)

// ballastBytes is how much garbage may gather between collections, beyond the usual.
const ballastBytes = 8 << 20

// ballast counts as live, but nothing is written to it.
var ballast = sync.OnceValue(func() []byte { return make([]byte, ballastBytes) })

// CollectLessOften spares a small heap a collection every few megabytes. Unlike a higher
// GOGC, it does not multiply the memory of a large one.
func CollectLessOften() {
	// To make the ballast would start a collection, so it waits for the first. A short run has none.
	runtime.AddCleanup(new(*int), func(struct{}) { ballast() }, struct{}{})
}
