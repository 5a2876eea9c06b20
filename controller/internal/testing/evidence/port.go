package evidence

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/specimens"
)

// Instrumentation has one entry for each port that the specimen asked for.
type Instrumentation struct {
	Version int    `json:"version"`
	Ports   []Port `json:"ports"`
}

// A Port is what came of one piece of instrumentation.
type Port struct {
	Kind        string            `json:"kind"`
	Phase       string            `json:"phase"`
	Label       text              `json:"label"`
	Line        *int              `json:"line"`
	Status      string            `json:"status"`
	Error       text              `json:"error"`
	ErrnoName   text              `json:"errno_name"`
	Detail      text              `json:"detail"`
	Environment map[string]string `json:"environment"`

	Verdict Verdict `json:"verdict"`
	// Passed is null when there is no expectation. A port's is never skipped.
	Expect   *PortExpectation `json:"expect"`
	Passed   *bool            `json:"passed"`
	Mismatch text             `json:"mismatch"`
}

// A PortExpectation is met when every field that it sets is.
type PortExpectation struct {
	Verdict   text `json:"verdict"`
	Status    text `json:"status"`
	ErrnoName text `json:"errno_name"`
}

// Ports returns the ports of a run, which may have none.
func (r *RunnerResult) Ports() []Port {
	if r.Instrumentation == nil {
		return nil
	}
	return r.Instrumentation.Ports
}

// Name is what reports call the port.
func (p *Port) Name() string { return "port " + cmp.Or(string(p.Label), p.Kind) }

// Failed reports whether the port has an expectation that was not met.
func (p *Port) Failed() bool { return p.Passed != nil && !*p.Passed }

// Happened says what came of the port, in a line.
func (p *Port) Happened() string {
	return strings.TrimSpace(fmt.Sprintf("%s (%s): %s  %s %s", p.Kind, p.Phase, p.Status, p.Error, p.Detail))
}

func plannedPort(planned specimens.Port) Port {
	port := Port{
		Kind: planned.Port.GetKind(), Phase: cmp.Or(planned.Port.GetPhase(), "pre_sandbox"), Label: text(planned.Port.GetLabel()),
		Line: envelope.Nonzero(planned.Line), Status: string(NotRun),
	}
	if want := planned.Expect; want != nil {
		port.Expect = &PortExpectation{Verdict: text(want.Verdict), Status: text(want.Status), ErrnoName: text(want.ErrnoName)}
	}
	return port
}

// judge fills in the port's verdict, and whether it met its expectation.
func (p *Port) judge(modelled bool) {
	if p.Verdict = p.verdict(); modelled {
		p.Verdict = NotRun
	}
	want := p.Expect
	if want == nil {
		return
	}
	var mismatches []string
	check := func(label string, want, got text) {
		if want != "" && want != got {
			mismatches = append(mismatches, fmt.Sprintf("expected %s%s, got %s", label, want, cmp.Or(got, "none")))
		}
	}
	switch {
	case modelled:
		mismatches = []string{"the port did not run, as a modelled run opens none"}
	case p.Verdict == NotRun:
		mismatches = []string{"the port did not run"}
	default:
		check("", want.Verdict, text(p.Verdict))
		check("status ", want.Status, text(p.Status))
		check("errno ", want.ErrnoName, p.ErrnoName)
	}
	p.Passed, p.Mismatch = new(len(mismatches) == 0), text(strings.Join(mismatches, "; "))
}

// verdict is deny only for a refusal. Any other failure, such as a missing library, shows nothing.
func (p *Port) verdict() Verdict {
	// OpenBSD refuses memory that is writable and executable with ENOTSUP.
	refused := p.ErrnoName == "EPERM" || p.ErrnoName == "EACCES" || p.Kind == "execmem_probe" && p.ErrnoName == "ENOTSUP"
	switch {
	case p.Status == "ok":
		return Allow
	case p.Status == "missing_entitlement", p.Status == "error" && refused:
		return Deny
	case p.Status == outcomeUnsupported:
		return Unsupported
	case p.Status == string(NotRun), p.Status == "invalid_phase":
		return NotRun
	}
	return Inconclusive
}

// JudgesSandbox reports whether the port has an expectation that is not only about the runner.
func (p *Port) JudgesSandbox() bool { return p.Expect != nil && p.Expect.Status != outcomeUnsupported }

// addPorts counts the expectations of ports beside those of steps.
func (s *Summary) addPorts(ports []Port) {
	for i := range ports {
		switch port := &ports[i]; {
		case port.Failed():
			s.Ports, s.Failed = s.Ports+1, s.Failed+1
		case port.Passed != nil:
			s.Ports, s.Passed = s.Ports+1, s.Passed+1
		}
	}
}
