package doctor

import (
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

// A Diagnosis is the data of a "doctor" envelope.
type Diagnosis struct {
	Version string `json:"version"`
	// WorkDir is where ${WORK} is made by default.
	WorkDir  string            `json:"work_dir"`
	Runners  []RunnerDiagnosis `json:"runners"`
	Warnings []string          `json:"warnings"`
	Notes    []string          `json:"notes"`
}

// A RunnerDiagnosis is what a runner found, or why it could not be asked.
type RunnerDiagnosis struct {
	Name       string               `json:"name"`
	Error      envelope.Text        `json:"error"`
	Provenance *evidence.Provenance `json:"provenance"`
	Formats    []string             `json:"formats"`
	// Attempts are written KIND/ACTION.
	Attempts   []string   `json:"attempts"`
	Ports      []string   `json:"ports"`
	Facilities []Facility `json:"facilities"`
}

// A Facility is something that enforcement depends on.
type Facility struct {
	Name      string        `json:"name"`
	Available bool          `json:"available"`
	Detail    envelope.Text `json:"detail"`
	Advice    envelope.Text `json:"advice"`
}
