// Package audit tries the known ways round each deny of a profile.
//
// The model only chooses what to try. A way counts when the kernel denies the
// direct attempt and then allows every step, on stand-ins under ${WORK}.
package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/specimens"
)

// wayRound is the outcome of an audit that found one.
const wayRound envelope.Outcome = "way_round_found"

// A Report is the data of an "audit" envelope.
type Report struct {
	Fidelity evidence.Fidelity `json:"fidelity"`
	// Findings are the ways that worked, and Held those that the kernel stopped.
	Findings []Finding `json:"findings"`
	Held     []Trial   `json:"held"`
	NotTried []Skip    `json:"not_tried"`
	// Advice is that of all the findings, each rule once.
	Advice []string `json:"advice"`
	// Exhaustive is false if there were too many classes of path to consider each.
	Exhaustive bool `json:"exhaustive"`
}

// A Trial is one way round one deny. Its paths are those that the stand-ins stand for.
type Trial struct {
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

// A Skip is a deny, or one way round it, on which there is no evidence.
type Skip struct {
	Rule   *evidence.Rule `json:"rule"`
	Reason string         `json:"reason"`
}

// Run audits a policy. Unless it refuses the policy, it returns what it learnt beside any error.
func Run(ctx context.Context, runners *pool.Pool, loaded *format.Policy, options pool.Options) (*Report, error) {
	// The stand-ins are confined by a profile, which could not be made to decide as a
	// policy does whose rules are not on SBPL's operations.
	if loaded.Format.Operation != nil {
		return nil, fmt.Errorf("audit tries denies of SBPL's operations, and a %s policy has none", loaded.Format.Name)
	}
	report := &Report{Findings: []Finding{}, Held: []Trial{}, NotTried: []Skip{}, Advice: []string{}}
	planner := newPlanner(loaded.Model)
	plans := planner.plans()
	report.Exhaustive = planner.exhaustive
	profile := standInProfile(loaded.Model)
	var tried []*policy.Rule
	for _, plan := range plans {
		tried = append(tried, plan.rule)
		id := fmt.Sprintf("%02d-%s-by-%s", len(report.Findings)+1, plan.goal.name, plan.way.name)
		var specimen *specimens.Specimen
		text, err := plan.specimen(id, profile)
		if err == nil {
			specimen, err = specimens.Parse(id+".json", text, ".")
		}
		if err != nil {
			report.skip(plan.rule, plan.way.name+": no stand-in can be made: "+err.Error())
			continue
		}
		run := runners.Run(ctx, specimen, options)
		switch run.Result.Outcome {
		case envelope.OK, envelope.ExpectationFailed:
			report.Fidelity = run.Data.Result.Fidelity
			report.judge(plan, run.Data.Result.Steps, Finding{ID: id, Specimen: text, Advice: plan.advice(loaded)})
		case envelope.BadRequest:
			report.skip(plan.rule, plan.way.name+": no stand-in can be made: "+string(run.Result.Error))
		default:
			return report, run.Result.Outcome.Errorf("trying %s: %s", id, run.Result.Error)
		}
	}
	report.skipOthers(loaded.Model, tried)
	if len(report.Findings) > 0 {
		return report, wayRound.Errorf("a deny can be got round")
	}
	return report, nil
}

// judge files a plan by the kernel's verdicts on its steps.
func (r *Report) judge(plan plan, results []evidence.Step, finding Finding) {
	finding.Trial = Trial{Rule: evidence.Cite(plan.rule), Goal: plan.goal.name, Way: plan.way.name}
	for i, step := range plan.steps {
		step.Verdict = results[i].Verdict
		finding.Steps = append(finding.Steps, step)
		switch {
		case step.Verdict == expected(i):
			continue
		case step.Verdict == evidence.Deny:
			r.Held = append(r.Held, finding.Trial)
		default:
			r.skip(plan.rule, fmt.Sprintf("%s: %s %s was %s: %s", plan.way.name, step.Action, step.Target, step.Verdict, results[i].Reason))
		}
		return
	}
	r.Findings = append(r.Findings, finding)
	for _, rule := range finding.Advice {
		if !slices.Contains(r.Advice, rule) {
			r.Advice = append(r.Advice, rule)
		}
	}
}

// skipOthers accounts for each deny of which no operation was tried.
func (r *Report) skipOthers(model *policy.Policy, tried []*policy.Rule) {
	var guards []*policy.Rule
	for _, g := range goals() {
		guards = append(guards, model.Reachable(g.action())...)
	}
	listed := map[diag.Position]bool{}
	for _, rule := range tried {
		listed[rule.Pos] = true
	}
	for _, rule := range model.Rules() {
		if rule.Verdict != policy.Deny || listed[rule.Pos] {
			continue
		}
		listed[rule.Pos] = true
		switch {
		case rule.Filter == nil:
			r.skip(rule, "it names no path")
		case !slices.Contains(guards, rule):
			r.skip(rule, "it decides no reading, writing or connecting")
		default:
			r.skip(rule, "no file or unix socket was found that it is certain to deny")
		}
	}
}

func (r *Report) skip(rule *policy.Rule, reason string) {
	r.NotTried = append(r.NotTried, Skip{Rule: evidence.Cite(rule), Reason: reason})
}

// Save writes the specimen of each finding into dir. It replaces no file.
func (r *Report) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, finding := range r.Findings {
		err := host.WriteNew(filepath.Join(dir, finding.ID+".json"), fmt.Appendf(nil, "%s\n", bytes.TrimSpace(finding.Specimen)))
		if errors.Is(err, os.ErrExist) {
			return fmt.Errorf("%w\nhint: remove it, or name another directory", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
