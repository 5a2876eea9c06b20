//go:build linux || darwin

package main

import "github.com/ebitengine/purego"

// load leaves the library loaded, for the steps and the debugger that follow.
func load(path, symbol string) error {
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil || symbol == "" {
		return err
	}
	function, err := purego.Dlsym(library, symbol)
	if err != nil {
		return err
	}
	purego.SyscallN(function)
	return nil
}
