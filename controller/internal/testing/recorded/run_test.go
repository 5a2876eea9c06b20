package recorded

import (
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/specimens"
)

func TestOnlyAgreementOfKernelAndModelHolds(t *testing.T) {
	c := pledgeCase{ID: "case", Expect: "EACCES", Attempt: probe.Attempt{Action: "stat", Target: "${WORK}"}}
	for _, row := range []struct {
		fidelity, errno envelope.Text
		model           string
		want            Status
	}{
		{evidence.Native, "EACCES", "deny", Agrees},
		{evidence.Native, "ENOENT", "deny", Differs},
		{evidence.Native, "EACCES", "allow", Differs},
		{evidence.Modelled, "EACCES", "deny", Failed},
	} {
		result := try(c, func(*specimens.Specimen) evidence.Envelope {
			step := evidence.Step{Attempt: &evidence.Attempt{ErrnoName: row.errno}, Model: &evidence.Model{Outcome: row.model}}
			return envelope.New("run", &evidence.Run{Result: &evidence.RunnerResult{Fidelity: row.fidelity, Steps: []evidence.Step{step}}}, nil)
		})
		corpus := Corpus{Results: []Result{{Status: Agrees}, result}}
		status := envelope.OutcomeOf(corpus.fault()).ExitCode()
		if bad := row.want != Agrees; result.Status != row.want || (status == 1) != bad || (result.Specimen != nil) != bad {
			t.Errorf("%+v gave %+v and exit status %d", row, result, status)
		}
	}
}
