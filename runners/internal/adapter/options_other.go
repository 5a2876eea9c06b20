//go:build !linux

package adapter

import (
	"slices"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// hasLinuxOptions makes an exception of "*", which is how "sandwitness check" asks
// for a list of what is not enforced. Here that list is empty.
func hasLinuxOptions(options *runnerv1.RunOptions) bool {
	unenforced := options.GetAllowUnenforced()
	return options.GetEnforce() != "" || len(unenforced) > 0 && !slices.Contains(unenforced, "*")
}
