package adapter

import (
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/plugins"
)

func systemProbes() []plugins.Probe {
	return []plugins.Probe{{
		Kind: "mach_lookup", Action: "bootstrap_look_up", Failure: "lookup_failed",
		Validate: validService, Attempt: lookUp, Control: lookUp,
	}}
}

func validService(c *plugins.Call) error {
	const longest = 127
	if c.Target == "" || len(c.Target) > longest || strings.Contains(c.Target, "\x00") {
		return fmt.Errorf("a service's name has 1 to %d bytes, and none is NUL", longest)
	}
	return nil
}

func lookUp(c *plugins.Call) error {
	library, err := system()
	if err != nil {
		return err
	}
	kr := library.LookUp(c.Target)
	if c.Result.Kr = &kr; kr != 0 {
		return fmt.Errorf("bootstrap_look_up: kr %d", kr)
	}
	return nil
}
