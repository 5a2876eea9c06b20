// Package audit tries the known ways round each region that a profile protects.
//
// The model only chooses what to try. A way counts when the kernel denies the
// direct attempt and then allows every step, on stand-ins under ${WORK}.
package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/specimens"
)

// The outcomes of an audit that does not pass.
const (
	wayRound      envelope.Outcome = "way_round_found"
	deadDenyFound envelope.Outcome = "dead_deny_found"
	nothingTried  envelope.Outcome = "nothing_tried"
	incomplete    envelope.Outcome = "incomplete"
)

// A Report is the data of an "audit" envelope.
type Report struct {
	Fidelity evidence.Fidelity `json:"fidelity"`
	// Findings are the ways that worked, and Held those that the kernel stopped.
	Findings   []Finding  `json:"findings"`
	Held       []Trial    `json:"held"`
	NotTried   []Skip     `json:"not_tried"`
	DeadDenies []DeadDeny `json:"dead_denies"`
	// Advice is that of all the findings, each rule once.
	Advice []string `json:"advice"`
	// Exhaustive is false if there were too many classes of path to consider each.
	Exhaustive bool `json:"exhaustive"`
}

// A Trial is one way round one protection, which Rule makes. Its paths are those that the stand-ins stand for.
type Trial struct {
	// Cell is the cell of the matrix that the policy was in, if any.
	Cell  string         `json:"cell,omitempty"`
	Rule  *evidence.Rule `json:"rule"`
	Goal  string         `json:"goal"`
	Way   string         `json:"way"`
	Steps []Step         `json:"steps"`
}

// A Step is an attempt, with the kernel's verdict. A trial's first is the direct one.
type Step struct {
	Action  string           `json:"action"`
	Target  string           `json:"target"`
	To      string           `json:"to,omitempty"`
	Verdict evidence.Verdict `json:"verdict,omitempty"`
}

// A Finding is a way that worked.
type Finding struct {
	Trial
	ID       string          `json:"id"`
	Advice   []string        `json:"advice"`
	Specimen json.RawMessage `json:"specimen"`
}

// A Skip is a protection, or one way round it, on which there is no evidence.
type Skip struct {
	Cell   string         `json:"cell,omitempty"`
	Rule   *evidence.Rule `json:"rule"`
	Reason string         `json:"reason"`
	// Needed is set if the audit cannot pass without that evidence.
	Needed bool `json:"needed"`
}

// tryWays audits one variant, and numbers its findings from first. It returns what it learnt beside any error.
func tryWays(ctx context.Context, runners *pool.Pool, variant load.Variant, first int, options pool.Options) (*Report, error) {
	loaded, report := variant.Policy, &Report{DeadDenies: deadDenies(variant)}
	planner := newPlanner(loaded.Model)
	plans := planner.plans()
	report.Exhaustive = planner.exhaustive
	profile := standInProfile(loaded.Model)
	var failed []failure
	judged := map[protectionKey]bool{}
	for _, plan := range plans {
		if isToolsOwnPattern(loaded, plan.Rule) {
			if !slices.ContainsFunc(report.NotTried, func(skip Skip) bool { return string(skip.Rule.Text) == plan.Rule.Text }) {
				report.NotTried = append(report.NotTried, Skip{Cell: variant.Cell, Rule: evidence.Cite(plan.Rule), Reason: toolsOwnPattern})
			}
			continue
		}
		id := fmt.Sprintf("%02d-%s-by-%s", first+len(report.Findings), plan.goal.name, plan.way.name)
		var specimen *specimens.Specimen
		text, err := plan.specimen(id, profile)
		if err == nil {
			specimen, err = specimens.Parse(id+".json", text, ".")
		}
		if err != nil {
			failed = append(failed, failure{plan, "no stand-in can be made: " + err.Error()})
			continue
		}
		run := runners.Run(ctx, specimen, options)
		switch run.Result.Outcome {
		case envelope.OK, envelope.ExpectationFailed:
			report.Fidelity = run.Data.Result.Fidelity
			trial, err := plan.trial(run.Data.Result.Steps)
			if err != nil {
				failed = append(failed, failure{plan, err.Error()})
				continue
			}
			trial.Cell = variant.Cell
			judged[keyOf(plan.Protection)] = true
			if trial.Steps[len(trial.Steps)-1].Verdict == evidence.Deny {
				report.Held = append(report.Held, trial)
			} else {
				report.Findings = append(report.Findings, Finding{Trial: trial, ID: id, Specimen: text, Advice: plan.advice(planner, loaded)})
			}
		case envelope.BadRequest:
			failed = append(failed, failure{plan, "no stand-in can be made: " + string(run.Result.Error)})
		default:
			return report, run.Result.Outcome.Errorf("trying %s: %s", id, run.Result.Error)
		}
	}
	for _, skip := range append(skipFailed(failed, judged), skipUnplanned(loaded.Model, plans)...) {
		skip.Cell = variant.Cell
		report.NotTried = append(report.NotTried, skip)
	}
	return report, nil
}

// trial gives the plan's steps the kernel's verdicts, up to the one that stopped it.
// It fails if they show neither that the way works nor that it is held.
func (p plan) trial(results []evidence.Step) (Trial, error) {
	trial := Trial{Rule: evidence.Cite(p.Rule), Goal: p.goal.name, Way: p.way.name}
	for i, step := range p.steps {
		step.Verdict = results[i].Verdict
		trial.Steps = append(trial.Steps, step)
		if step.Verdict == expected(i) {
			continue
		}
		if step.Verdict != evidence.Deny {
			return trial, fmt.Errorf("%s %s was %s: %s", step.Action, step.Target, step.Verdict, results[i].Reason)
		}
		break
	}
	return trial, nil
}

// outcome is nil only if ways were tried, all were held, and none that matters was left out.
func (r *Report) outcome() error {
	switch {
	case len(r.Findings) > 0:
		return wayRound.Errorf("a deny can be got round")
	case len(r.DeadDenies) > 0:
		dead := r.DeadDenies[0].Diagnostic
		if dead.Pos.Line == 0 {
			return deadDenyFound.Errorf("a deny protects nothing")
		}
		if !r.DeadDenies[0].inProfile {
			return deadDenyFound.Errorf("what is written at %s protects nothing", dead.Pos)
		}
		return deadDenyFound.Errorf("the deny at %s protects nothing\nhint: mend it, or put \"; sandwitness:ignore %s\" above it", dead.Pos, dead.Code)
	case len(r.Held) == 0:
		return nothingTried.Errorf("no way was tried, so the audit shows nothing about this policy")
	case slices.ContainsFunc(r.NotTried, func(skip Skip) bool { return skip.Needed }):
		return incomplete.Errorf("a way that may work could not be tried")
	case !r.Exhaustive:
		return incomplete.Errorf("the policy has too many classes of path to consider each\n" +
			"hint: start each regex with ^ and a directory, or write it as a subpath or a literal")
	}
	return nil
}

// Save writes the specimen of each finding into dir. If one would replace a file, it writes none.
func (r *Report) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, finding := range r.Findings {
		if err := host.CheckOutputs(host.Output{Flag: "-o", Path: filepath.Join(dir, finding.ID+".json")}); err != nil {
			return err
		}
	}
	for _, finding := range r.Findings {
		if err := host.WriteNew(filepath.Join(dir, finding.ID+".json"), fmt.Appendf(nil, "%s\n", bytes.TrimSpace(finding.Specimen))); err != nil {
			return err
		}
	}
	return nil
}
