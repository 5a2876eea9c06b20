package evidence

import (
	"fmt"
	"regexp"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// tailOf returns the end of a stream, unless its start is all of it.
func tailOf(start string, output *runnerv1.Output) text {
	if output.GetSize() <= uint64(len(start)) {
		return ""
	}
	return text(output.GetTail())
}

// searchOutput says which of an expectation's patterns are not found. It may be nil.
func searchOutput(want *Expectation, attempt *runnerv1.AttemptResult, variables format.Variables) (faults []string) {
	if want == nil {
		return nil
	}
	if fault := search(string(want.Stdout), attempt.GetStdoutCapture(), variables); fault != "" {
		faults = append(faults, "stdout "+fault)
	}
	if fault := search(string(want.Stderr), attempt.GetStderrCapture(), variables); fault != "" {
		faults = append(faults, "stderr "+fault)
	}
	return faults
}

// search returns "" if the pattern is found, or if there is none.
func search(pattern string, output *runnerv1.Output, variables format.Variables) string {
	switch {
	case pattern == "":
		return ""
	case output == nil:
		return "cannot be searched, as it was not captured"
	case output.Size != uint64(len(output.Whole)):
		return fmt.Sprintf("cannot be searched, as its %d bytes are more than the runner keeps: send it to a file, and run grep", output.Size)
	// Line by line, this pattern would be found after any final newline.
	case pattern == "^$" && output.Size > 0:
		return "is not empty"
	}
	literals := format.Variables{}
	for name, value := range variables {
		literals[name] = regexp.QuoteMeta(value)
	}
	compiled, err := regexp.Compile("(?m)" + literals.ExpandKnown(pattern))
	if err != nil {
		return "cannot be searched: " + err.Error()
	}
	if !compiled.Match(output.Whole) {
		return fmt.Sprintf("does not match %#q", pattern)
	}
	return ""
}
