// Package doctor asks runners what they can do on this machine.
package doctor

import (
	"cmp"
	"context"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/controller/internal/testing/workdir"
	"github.com/sandwitness/sandwitness/internal/version"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Diagnose asks every runner to examine this machine. The error is
// that of the first built-in one that could not be asked.
func Diagnose(ctx context.Context) (*Diagnosis, error) {
	parent, warning := workdir.DefaultParent()
	diagnosis := &Diagnosis{
		Version:  version.Version,
		WorkDir:  parent,
		Runners:  []RunnerDiagnosis{},
		Warnings: []string{},
		Notes: []string{
			"The macOS and OpenBSD back ends have never been run on their systems.",
			"Evidence from Linux about an SBPL profile is emulated: it shows what our reading of Seatbelt does, not what a Mac did.",
		},
	}
	if warning != "" {
		diagnosis.Warnings = append(diagnosis.Warnings, warning)
	}
	binaries, firstErr := launch.Builtins()
	for _, binary := range binaries {
		runner, err := examine(ctx, binary)
		firstErr = cmp.Or(firstErr, err)
		diagnosis.Runners = append(diagnosis.Runners, *runner)
	}
	index, err := registry.Load()
	if err != nil {
		diagnosis.Warnings = append(diagnosis.Warnings, err.Error())
		return diagnosis, firstErr
	}
	for _, record := range index.Runners {
		runner, _ := Verify(ctx, index, record) // A broken installed runner is only a finding.
		diagnosis.Runners = append(diagnosis.Runners, *runner)
	}
	return diagnosis, firstErr
}

// Verify launches an installed runner, and returns what it says of itself.
func Verify(ctx context.Context, index *registry.Registry, record registry.Record) (*RunnerDiagnosis, error) {
	binary, err := launch.Installed(index, record)
	if err != nil {
		return diagnosisOf(record.ServiceName, nil, nil, err), err
	}
	return examine(ctx, binary)
}

func examine(ctx context.Context, binary launch.Binary) (*RunnerDiagnosis, error) {
	runner, err := launch.Start(ctx, binary)
	if err != nil {
		return diagnosisOf(binary.Name, nil, nil, err), err
	}
	defer runner.Close()
	call, cancel := context.WithTimeout(ctx, launch.StartTimeout)
	defer cancel()
	self, err := runner.Service.Describe(call, &runnerv1.DescribeRequest{Diagnose: true})
	switch {
	case ctx.Err() != nil:
		err = envelope.Stopped(ctx)
	case err != nil:
		err = envelope.RunnerFailed.Errorf("runner %q could not examine this machine: %w", binary.Name, err)
	}
	return diagnosisOf(binary.Name, self, runner.Provenance(), err), err
}

func diagnosisOf(name string, self *runnerv1.DescribeResponse, provenance *evidence.Provenance, err error) *RunnerDiagnosis {
	return &RunnerDiagnosis{
		Name:       name,
		Provenance: provenance,
		Error:      envelope.ErrorText(err),
		Formats:    envelope.List(self.GetFormats()),
		Ports:      envelope.List(self.GetPorts()),
		Attempts: envelope.Map(self.GetAttempts(), func(attempt *runnerv1.AttemptKind) string {
			return attempt.GetKind() + "/" + attempt.GetAction()
		}),
		Facilities: envelope.Map(self.GetFacilities(), func(facility *runnerv1.Facility) Facility {
			return Facility{
				Name:      facility.GetName(),
				Available: facility.GetAvailable(),
				Detail:    envelope.Text(facility.GetDetail()),
				Advice:    envelope.Text(facility.GetAdvice()),
			}
		}),
	}
}
