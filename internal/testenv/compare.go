package testenv

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// warmUps are rounds that fill the page cache and are not counted.
const warmUps = 3

// Compare times a subject beside a baseline, and reports the median of each and
// their ratio. The two take turns, so that a busy machine slows both alike.
func Compare(b *testing.B, subject, baseline func()) {
	b.Helper()
	for range warmUps {
		subject()
		baseline()
	}
	CompareLong(b, subject, baseline)
}

// CompareLong is [Compare] for work that takes seconds, and needs no warming up.
func CompareLong(b *testing.B, subject, baseline func()) {
	b.Helper()
	var subjectTimes, baselineTimes []time.Duration
	for b.Loop() {
		subjectTimes = append(subjectTimes, timed(subject))
		baselineTimes = append(baselineTimes, timed(baseline))
	}
	ours, theirs := medianMS(subjectTimes), medianMS(baselineTimes)
	b.ReportMetric(0, "ns/op") // It would be the sum of both.
	b.ReportMetric(ours, "median-ms")
	b.ReportMetric(theirs, "baseline-ms")
	b.ReportMetric(ours/theirs, "x-baseline")
}

// Command returns a function that runs a program, for [Compare]. The program
// must succeed, as a quick failure would pass for speed.
func Command(tb testing.TB, program string, args ...string) func() {
	return func() {
		tb.Helper()
		cmd := exec.Command(program, args...)
		cmd.Stderr = os.Stderr
		if err := cmd.Run(); err != nil {
			tb.Fatalf("%s: %v", cmd, err)
		}
	}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func medianMS(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2]) / float64(time.Millisecond)
}
