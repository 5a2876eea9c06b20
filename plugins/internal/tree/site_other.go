//go:build !linux

package tree

// There are no private mounts here, so no file system needs to be told from the runner's.

func describeMount(string) Mount { return Mount{} }

func mayBeMounted(uint64) bool { return true }
