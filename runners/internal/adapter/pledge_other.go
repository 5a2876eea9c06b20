//go:build !linux && !openbsd

package adapter

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func noPledge() error {
	return fmt.Errorf("this runner cannot enforce pledge on %s; --predict answers from the model", host.OS())
}

func enforcePledge(*pledge.Pledge, *runnerv1.RunRequest, *plugins.Sandbox) error { return noPledge() }

func applyPledge(*plugins.Worker) error { return noPledge() }

func narrow(pledge.Promises) error { return noPledge() }

func diagnosePledge() []*runnerv1.Facility {
	return []*runnerv1.Facility{{Name: "enforcement", Advice: noPledge().Error()}}
}
