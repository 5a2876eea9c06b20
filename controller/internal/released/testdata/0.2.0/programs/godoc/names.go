// Package godoc has the SDK's examples, and the names in its package comment and the manual that no example uses.
package godoc

import (
	"os"

	"github.com/sandwitness/sandwitness/plugins"
)

var (
	_ = plugins.Sandbox{Files: []*os.File{}}
	_ = plugins.Worker{Files: []int{}}
	_ = plugins.Description{}.Extensions
)
