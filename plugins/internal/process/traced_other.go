//go:build !linux && !darwin

package process

import "errors"

// Traced cannot tell here.
func Traced(int) (bool, error) {
	return false, errors.New("a debugger cannot be noticed on this system: use debug_wait with sleep_ms")
}
