package report

import (
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"café 日本語":     "café 日本語",
		"a\x1b[2J\r\n": `a\x1b[2J\r\n`,
		"\u009b\u202e": `\u009b\u202e`,
		"\xff\x7f":     `\xff\x7f`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestRunShowsDriftAndGaps(t *testing.T) {
	run := &evidence.Run{RunnerName: "standard", Result: &evidence.RunnerResult{
		SpecimenID: "demo",
		Outcome:    envelope.OK,
		Fidelity:   evidence.Emulated,
		WorkDir:    "/scratch",
		Summary:    evidence.Summary{Steps: 1, Drifted: 1},
		Enforcement: &evidence.Enforcement{
			Mode:       "kernel",
			Stricter:   []evidence.Gap{{Operation: "a", Reason: "why"}, {Operation: "b", Reason: "why"}},
			Unenforced: []evidence.Gap{{Operation: "c", Reason: "because"}},
		},
		Steps: []evidence.Step{{
			ID:        "read",
			Verdict:   evidence.Deny,
			DriftFrom: []string{"model"},
			Probe:     &evidence.Probe{Action: "open_read", Target: "/scratch/f"},
			Attempt:   &evidence.Attempt{ErrnoName: "EPERM"},
			Model:     &evidence.Model{Rule: &evidence.Rule{File: "dir/p.sb", Line: new(int32(2)), Text: "(allow\n default)"}},
		}},
	}}
	const want = `demo  standard runner, kernel mode, emulated

  read  deny  EPERM  open_read ${WORK}/f  p.sb:2 (allow default)
        drift: the kernel's verdict is deny, but model predicted otherwise

Not enforced, although the policy denies it:
  c  because
Stricter than the policy:
  a, b  why
ok  1 step, 1 drifted
`
	var out strings.Builder
	terminal := NewTerminal(&out)
	terminal.Run(run)
	if err := terminal.Flush(); err != nil || out.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &out, want)
	}
}
