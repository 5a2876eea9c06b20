package plugins

import (
	"github.com/sandwitness/sandwitness/plugins/internal/process"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// maxWholeOutput is how much of one stream can be searched.
const maxWholeOutput = 16 << 20

// recordOutput starts to record what is printed during an attempt. The function that it
// returns ends that, and puts the output into the attempt's result. The runner has the captures, but
// behind a launcher the worker does. On the other side they are nil, and nothing is done.
func recordOutput(attempt *runnerv1.Attempt, stdout, stderr *process.Capture) func(*runnerv1.AttemptResult) {
	if stdout == nil {
		return func(*runnerv1.AttemptResult) {}
	}
	if attempt.GetWholeOutput() {
		stdout.KeepWhole(maxWholeOutput)
		stderr.KeepWhole(maxWholeOutput)
	}
	take := func(capture *process.Capture) (string, *runnerv1.Output) {
		output := capture.TakeOutput()
		if output.Size == 0 && !attempt.GetWholeOutput() {
			return "", nil
		}
		return string(output.Head), &runnerv1.Output{Size: output.Size, Tail: string(output.Tail), Whole: output.Whole}
	}
	return func(result *runnerv1.AttemptResult) {
		result.Stdout, result.StdoutCapture = take(stdout)
		result.Stderr, result.StderrCapture = take(stderr)
	}
}
