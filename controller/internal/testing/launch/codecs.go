package launch

import (
	"sync"

	"google.golang.org/protobuf/proto"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// prepareCodecs has protobuf build the tables for a run's messages, which it would
// otherwise do at their first use. It runs while we wait for a runner to start.
var prepareCodecs = sync.OnceFunc(func() {
	for _, message := range []proto.Message{
		&runnerv1.DescribeResponse{}, &runnerv1.Platform{}, &runnerv1.AttemptKind{},
		&runnerv1.RunRequest{}, &runnerv1.RunOptions{}, &runnerv1.Fixtures{}, &runnerv1.Step{}, &runnerv1.Attempt{},
		&runnerv1.RunResponse{}, &runnerv1.Prepared{}, &runnerv1.StepResult{}, &runnerv1.AttemptResult{},
	} {
		proto.Size(message)
	}
})
