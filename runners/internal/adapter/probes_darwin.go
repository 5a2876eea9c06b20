package adapter

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

func systemProbes() []plugins.Probe {
	entry := probe.Find("bootstrap_look_up")
	return []plugins.Probe{{
		Kind: entry.Kind, Action: entry.Action, Failure: entry.Failure, Attempt: lookUp, Control: lookUp,
		Validate: func(c *plugins.Call) error { return entry.Validate(c.Target, c.To) },
	}}
}

func lookUp(c *plugins.Call) error {
	library, err := launch.Library()
	if err != nil {
		return err
	}
	kr := library.LookUp(c.Target)
	if c.Result.Kr = &kr; kr != 0 {
		return fmt.Errorf("bootstrap_look_up: kr %d", kr)
	}
	return nil
}
