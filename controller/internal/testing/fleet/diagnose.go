package fleet

import (
	"cmp"
	"context"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/version"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Diagnose asks every runner to examine this machine. The error is
// that of the first built-in one that could not be asked.
func Diagnose(ctx context.Context) (*evidence.Diagnosis, error) {
	parent, warning := defaultParent()
	diagnosis := &evidence.Diagnosis{
		Version:  version.Version,
		WorkDir:  parent,
		Runners:  []evidence.RunnerDiagnosis{},
		Warnings: []string{},
		Notes: []string{
			"The macOS and OpenBSD back ends have never been run on their systems.",
			"Evidence from Linux about an SBPL profile is emulated: it shows what our reading of Seatbelt does, not what a Mac did.",
		},
	}
	if warning != "" {
		diagnosis.Warnings = append(diagnosis.Warnings, warning)
	}
	binaries, firstErr := Builtins()
	for _, binary := range binaries {
		self, provenance, err := examine(ctx, binary)
		runner := diagnosisOf(self)
		runner.Name, runner.Provenance = binary.Name, provenance
		if err != nil {
			runner.Error = envelope.Text(err.Error())
			firstErr = cmp.Or(firstErr, err)
		}
		diagnosis.Runners = append(diagnosis.Runners, runner)
	}
	diagnoseInstalled(ctx, diagnosis)
	return diagnosis, firstErr
}

func examine(ctx context.Context, binary Binary) (*runnerv1.DescribeResponse, *evidence.Provenance, error) {
	runner, err := Launch(ctx, binary)
	if err != nil {
		return nil, nil, err
	}
	defer runner.Close()
	call, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	self, err := runner.service.Describe(call, &runnerv1.DescribeRequest{Diagnose: true})
	switch {
	case ctx.Err() != nil:
		err = Stopped(ctx)
	case err != nil:
		err = envelope.RunnerFailed.Errorf("runner %q could not examine this machine: %w", binary.Name, err)
	}
	return self, runner.Provenance(), err
}

func diagnosisOf(self *runnerv1.DescribeResponse) evidence.RunnerDiagnosis {
	return evidence.RunnerDiagnosis{
		Formats: envelope.List(self.GetFormats()),
		Ports:   envelope.List(self.GetPorts()),
		Attempts: envelope.Map(self.GetAttempts(), func(attempt *runnerv1.AttemptKind) string {
			return attempt.GetKind() + "/" + attempt.GetAction()
		}),
		Facilities: envelope.Map(self.GetFacilities(), func(facility *runnerv1.Facility) evidence.Facility {
			return evidence.Facility{
				Name:      facility.GetName(),
				Available: facility.GetAvailable(),
				Detail:    envelope.Text(facility.GetDetail()),
				Advice:    envelope.Text(facility.GetAdvice()),
			}
		}),
	}
}
