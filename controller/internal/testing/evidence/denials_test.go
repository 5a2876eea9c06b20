package evidence

import "testing"

func TestWhichRefusalsCountAsDenials(t *testing.T) {
	for _, test := range []struct {
		event  LogEvent
		counts bool
	}{
		{LogEvent{Operation: "file-read-data"}, true},
		{LogEvent{Operation: "file-read-data", Stricter: true}, true},
		{LogEvent{Operation: "file-read-data", Allowed: true}, false},
		{LogEvent{Operation: "system-call", Stricter: true}, false},
	} {
		step := Step{Expect: &Expectation{Denials: []Denial{}}, Log: []LogEvent{test.event}, LogComplete: true}
		if mismatches := step.checkDenials(circumstances{}); (len(mismatches) > 0) != test.counts {
			t.Errorf("%+v: got %q", test.event, mismatches)
		}
	}
}
