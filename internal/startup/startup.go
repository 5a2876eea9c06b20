// Package startup knows what this process inherited, before Go's runtime changed it,
// and hands that on to the program that the process executes.
package startup

import (
	_ "unsafe" // for go:linkname
)

// Environment returns the environment exactly as it was given. os.Environ drops an
// empty entry, and the second entry of a name.
func Environment() []string { return runtimeEnvironment() }

//go:linkname runtimeEnvironment syscall.runtime_envs
func runtimeEnvironment() []string
