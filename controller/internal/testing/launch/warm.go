package launch

import (
	"sync"

	"google.golang.org/protobuf/proto"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// warmEvents has protobuf build its tables for the usual events while we wait for
// a runner. It would otherwise do so as each first arrives.
var warmEvents = sync.OnceFunc(func() {
	for _, message := range []proto.Message{
		&runnerv1.DescribeResponse{}, &runnerv1.RunResponse{}, &runnerv1.Prepared{}, &runnerv1.Enforcement{}, &runnerv1.Layer{},
		&runnerv1.Rule{}, &runnerv1.WorkerStarted{}, &runnerv1.Applied{}, &runnerv1.StepResult{}, &runnerv1.AttemptResult{},
		&runnerv1.Control{}, &runnerv1.Prediction{}, &runnerv1.DenySignal{}, &runnerv1.LogEvent{}, &runnerv1.Finished{},
	} {
		proto.Size(message)
	}
})
