package spelling

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"probe_plan", "policy", "to", "file-read-data"}
	for word, want := range map[string]string{
		"probe-plan":    "probe_plan",
		"Polcy":         "policy",
		"file-read-dta": "file-read-data",
		"xy":            "",
		"unrelated":     "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
