//go:build !linux && !darwin

package adapter

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func unsupported() error {
	return fmt.Errorf("this runner cannot enforce SBPL on %s; --predict answers from the model", host.OS())
}

func enforce(*model, *runnerv1.RunOptions, *plugins.Sandbox) error { return unsupported() }

func apply(*plugins.Worker) error { return unsupported() }

func diagnose() []*runnerv1.Facility {
	return []*runnerv1.Facility{{Name: "enforcement", Advice: unsupported().Error()}}
}
