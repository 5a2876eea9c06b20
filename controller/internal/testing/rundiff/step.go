package rundiff

import (
	"regexp"
	"sync"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

// A Step is what two runs of one step can be expected to agree on.
type Step struct {
	ID      string           `json:"step_id"`
	Subject string           `json:"subject"`
	Verdict evidence.Verdict `json:"verdict"`
	// Prediction is the answer to a step that only asks, or to a never step.
	Prediction envelope.Text  `json:"prediction"`
	Refusal    envelope.Text  `json:"refusal"`
	Rule       *evidence.Rule `json:"rule"`
}

// A StepChange has no From if the step was added, and no To if it was removed.
type StepChange struct {
	Change Change `json:"change"`
	From   *Step  `json:"from"`
	To     *Step  `json:"to"`
}

var (
	// A listener's port differs from run to run, and has four or five digits.
	port = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([ :])\d{4,5}\b`) })
	// A step that has no id of its own is named by its place, which an insertion shifts.
	positional = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^step-\d+(\.\d+)?$`) })
)

func steps(result *evidence.RunnerResult) []Step {
	return envelope.Map(result.Steps, func(s evidence.Step) Step {
		step := Step{
			ID: s.ID, Subject: result.WithoutScratch(s.Subject()), Verdict: s.Verdict,
			Refusal: envelope.Text(s.Attempt.Refusal()), Rule: result.DecidingRule(&s),
		}
		if s.Never != nil {
			step.Prediction, step.Refusal = envelope.Text(s.Verdict), ""
			step.Subject += " (" + string(s.Never.Fidelity) + ")"
		} else if s.Probe == nil {
			step.Prediction = envelope.Text(s.Prediction())
		}
		if scene := s.Scene(); scene != "" {
			step.Subject += " (" + scene + ")"
		}
		return step
	})
}

func withoutPorts(text string) string { return port().ReplaceAllString(text, "${1}PORT") }

// ruleText leaves out the rule's place, which every edit above it moves.
func (s *Step) ruleText() envelope.Text {
	if s.Rule == nil {
		return ""
	}
	return s.Rule.Text
}

// identity is the id that the user chose, or else the subject.
func (s *Step) identity(subject string) [2]string {
	if positional().MatchString(s.ID) {
		return [2]string{"", subject}
	}
	return [2]string{s.ID, ""}
}

func compareSteps(before, after *evidence.RunnerResult) (changes []StepChange, compared int) {
	pairs := match(steps(before), steps(after),
		func(s *Step) [2]string { return s.identity(s.Subject) },
		func(s *Step) [2]string { return s.identity(withoutPorts(s.Subject)) },
	)
	for _, p := range pairs {
		if change := stepChange(p.before, p.after); change != "" {
			changes = append(changes, StepChange{change, p.before, p.after})
		}
	}
	return changes, len(pairs)
}

func stepChange(from, to *Step) Change {
	switch {
	case from == nil:
		return Added
	case to == nil:
		return Removed
	case from.Verdict != to.Verdict, from.Prediction != to.Prediction:
		return Changed
	case from.Refusal != to.Refusal, from.ruleText() != to.ruleText(), withoutPorts(from.Subject) != withoutPorts(to.Subject):
		return Detail
	default:
		return ""
	}
}
