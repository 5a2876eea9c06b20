package godoc

import (
	"os"

	"github.com/sandwitness/sandwitness/plugins"
)

// A probe that only reads is its own control.
func ExampleProbe() {
	readlink := func(call *plugins.Call) error {
		_, err := os.Readlink(call.Abs(call.Target))
		return err
	}
	_ = plugins.Description{
		Name:    "example",
		Formats: []string{"example"},
		Probes:  []plugins.Probe{{Kind: "file", Action: "readlink", Attempt: readlink, Control: readlink}},
	}
}
