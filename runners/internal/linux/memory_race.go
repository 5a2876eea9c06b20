//go:build linux && race

package linux

// shareMemory is off under the race detector. Its hooks surround each call between
// assembly and Go, and in a child they would write on a stack that the parent is using.
const shareMemory = 0
