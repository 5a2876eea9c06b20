package recorded

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/version"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Report is the data of "doctor --conformance".
type Report struct {
	Version string   `json:"version"`
	Corpora []Corpus `json:"corpora"`
}

// A Corpus is what came of one format's verdicts.
type Corpus struct {
	Format string `json:"format"`
	// Skipped says why there are no results.
	Skipped    envelope.Text        `json:"skipped"`
	Provenance *evidence.Provenance `json:"runner_provenance"`
	Results    []Result             `json:"results"`
}

// A Status is what came of one verdict.
type Status string

// A case has Failed if its run did not complete.
const (
	Agrees   Status = "agrees"
	Differs  Status = "differs"
	Failed   Status = "failed"
	NotTried Status = "not_tried"
)

// A Result sets a recorded verdict beside the kernel's and the model's.
type Result struct {
	ID       string        `json:"id"`
	Status   Status        `json:"status"`
	Recorded string        `json:"recorded"`
	Kernel   envelope.Text `json:"kernel"`
	Model    envelope.Text `json:"model"`
	Reason   string        `json:"reason"`
	// Specimen repeats a case that differs or failed.
	Specimen json.RawMessage `json:"specimen"`
}

type trial interface {
	recorded() (id, verdict string)
	draft() (*draft, error)
	// read returns the kernel's answer in the corpus's words, and what the model
	// must have said, if anything.
	read(step *evidence.Step) (kernel, wantModel string)
}

// Run tries every verdict. It is an error if one differs, or could not be run.
func Run(ctx context.Context) (*Report, error) {
	var runners pool.Pool
	defer runners.Close()
	seatbelt, seatbeltErr := tryAll[Case](ctx, &runners, "sbpl", verdicts, "linux", "darwin")
	pledged, pledgeErr := tryAll[pledgeCase](ctx, &runners, "pledge", pledgeVerdicts, "linux", "openbsd")
	report := &Report{version.Version, []Corpus{seatbelt, pledged}}
	if ctx.Err() != nil {
		return report, envelope.Stopped(ctx)
	}
	return report, errors.Join(seatbeltErr, pledgeErr)
}

func tryAll[T trial](ctx context.Context, runners *pool.Pool, format string, lines []byte, systems ...string) (Corpus, error) {
	corpus := Corpus{Format: format, Results: []Result{}}
	if !slices.Contains(systems, runtime.GOOS) {
		corpus.Skipped = envelope.Text(runtime.GOOS + " cannot enforce this format")
		return corpus, nil
	}
	cases, err := decode[T](lines)
	if err != nil {
		return corpus, err
	}
	for _, c := range cases {
		result := try(c, func(specimen *specimens.Specimen) evidence.Envelope {
			run := runners.Run(ctx, specimen, pool.Options{Timeout: 30 * time.Second})
			if corpus.Provenance == nil {
				corpus.Provenance = run.Data.Provenance
			}
			return run
		})
		if ctx.Err() != nil {
			break
		}
		corpus.Results = append(corpus.Results, result)
	}
	return corpus, corpus.fault()
}

// Count returns how many results have the status.
func (c *Corpus) Count(status Status) (n int) {
	for _, result := range c.Results {
		if result.Status == status {
			n++
		}
	}
	return n
}

func (c *Corpus) fault() error {
	if c.Count(Agrees) > 0 && c.Count(Differs)+c.Count(Failed) == 0 {
		return nil
	}
	return envelope.ExpectationFailed.Errorf("of the %s verdicts, %d agree, %d differ and %d could not be run",
		c.Format, c.Count(Agrees), c.Count(Differs), c.Count(Failed))
}

func try(c trial, run func(*specimens.Specimen) evidence.Envelope) Result {
	result := Result{Status: Failed}
	result.ID, result.Recorded = c.recorded()
	var source []byte
	d, err := c.draft()
	if err == nil {
		if d.listener != nil {
			defer d.listener.Close()
		}
		source, err = d.json(result.ID)
	}
	var specimen *specimens.Specimen
	if err == nil {
		specimen, err = specimens.Parse(result.ID+".json", source, ".")
	}
	if err == nil {
		err = result.judge(c, run(specimen))
	}
	if err != nil {
		result.Reason = err.Error()
	}
	if _, ok := errors.AsType[NotTriedError](err); ok {
		result.Status = NotTried
	} else if result.Status != Agrees {
		result.Specimen = source
	}
	return result
}

func (r *Result) judge(c trial, run evidence.Envelope) error {
	if !run.Result.OK {
		return errors.New(string(run.Result.Error))
	}
	step := &run.Data.Result.Steps[0]
	switch {
	case run.Data.Result.Fidelity == evidence.Modelled:
		return errors.New("the run was only predicted")
	case step.Verdict == evidence.Unsupported:
		return NotTriedError("the runner cannot attempt it: " + step.Reason)
	case step.Attempt == nil || step.Model == nil:
		return errors.New("the attempt or the model's answer is missing: " + step.Reason)
	}
	kernel, wantModel := c.read(step)
	r.Status, r.Kernel, r.Model, r.Reason = Agrees, envelope.Text(kernel), envelope.Text(step.Model.Outcome), step.Reason
	modelDiffers := wantModel != "" && step.Model.Outcome != wantModel
	if kernel != r.Recorded || modelDiffers || len(step.DriftFrom) > 0 {
		r.Status = Differs
	}
	return nil
}
