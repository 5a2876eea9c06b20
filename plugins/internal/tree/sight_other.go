//go:build !linux

package tree

import "strings"

// isUnnumbered needs to know only of each process's own descriptors, as there are no private mounts here.
func isUnnumbered(path string) bool {
	return strings.HasPrefix(path, "/dev/fd") || strings.HasPrefix(path, "/dev/std")
}
