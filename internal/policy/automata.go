package policy

import (
	"sync"
	"weak"
)

// automata lets equal patterns share an automaton, with the states that it has built. A profile
// repeats patterns, and "app run" compiles one profile several times. It keeps none alive.
var automata struct {
	sync.Mutex
	byPattern map[automatonKey]weak.Pointer[automaton]
}

type automatonKey struct {
	pattern string
	fold    bool
}

// These bound the memory of the keys.
const maxSharedPatterns, maxSharedLength = 1024, 4096

// automatonFor returns nil if the pattern is beyond the limits of regexp/syntax.
func automatonFor(pattern string, fold bool) *automaton {
	key := automatonKey{pattern, fold}
	automata.Lock()
	a := automata.byPattern[key].Value()
	automata.Unlock()
	if a != nil {
		return a
	}
	if a = compileRegex(pattern, fold); a == nil || len(pattern) > maxSharedLength {
		return a
	}
	automata.Lock()
	defer automata.Unlock()
	if automata.byPattern == nil || len(automata.byPattern) >= maxSharedPatterns {
		automata.byPattern = map[automatonKey]weak.Pointer[automaton]{}
	}
	automata.byPattern[key] = weak.Make(a)
	return a
}
