// Package htmlreport writes a suite's report as one page that needs no other file.
// The page has no script, and its content security policy forbids any.
package htmlreport

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
	"github.com/sandwitness/sandwitness/internal/host"
)

// Page is the kind of file that [Write] writes.
var Page = host.OutputKind{Name: "HTML report", Recognise: func(head []byte) bool {
	beforeStyle, _, _ := bytes.Cut(head, []byte("<style>"))
	return bytes.HasPrefix(head, []byte("<!doctype html>\n")) &&
		bytes.Contains(beforeStyle, []byte(`content="default-src 'none'; style-src 'unsafe-inline'"`)) &&
		bytes.HasSuffix(beforeStyle, []byte(" · Sandwitness</title>\n"))
}}

//go:embed page.html steps.html page.css
var files embed.FS

// mostOpen is how many entries of a section start unfolded. A browser lays out
// only those, which keeps a page of thousands quick.
const mostOpen = 10

type page struct {
	Headline, Tone string
	Steps          evidence.Summary
	Groups         []group
	Grids          []grid
	Policies       []*policy
}

// A group is the runs that have one status.
type group struct {
	Status  suite.Status
	Tone    string
	Failure bool
	Runs    []*run
}

// Write writes the page of a suite that ran with Options.Keep, and ended with
// cause, which may be nil.
func Write(w io.Writer, result *suite.Report, cause error) error {
	functions := template.FuncMap{"text": text, "lines": lines, "subject": (*evidence.Step).Subject, "refusal": (*evidence.Attempt).Refusal}
	layout, err := template.New("page.html").Funcs(functions).ParseFS(files, "*")
	if err != nil {
		return err
	}
	return layout.Execute(w, pageOf(result, cause))
}

func pageOf(result *suite.Report, cause error) page {
	runs := runsOf(result.Runs)
	p := page{Grids: gridsOf(result.Grids, runs), Policies: policiesOf(runs)}
	switch total := result.Passed + result.Failed + result.Skipped; {
	case cause != nil:
		first, _, _ := strings.Cut(cause.Error(), "\n") // without its hint
		p.Headline, p.Tone = report.Escape(first), tone(suite.Failed)
	case result.Skipped > 0 || total == 0:
		p.Headline, p.Tone = fmt.Sprintf("%d of %d specimens passed", result.Passed, total), tone(suite.Skipped)
	default:
		p.Headline, p.Tone = "Every specimen passed", tone(suite.Passed)
	}
	for _, status := range []suite.Status{suite.Failed, suite.Skipped, suite.Passed} {
		g := group{Status: status, Tone: tone(status), Failure: status == suite.Failed}
		for _, r := range runs {
			if r.Status == status {
				earlyFailure := g.Failure && len(g.Runs) < mostOpen
				r.Open = earlyFailure || len(runs) == 1
				g.Runs = append(g.Runs, r)
			}
		}
		if len(g.Runs) > 0 {
			p.Groups = append(p.Groups, g)
		}
	}
	for _, r := range runs {
		summary := r.Evidence().Summary
		p.Steps.Steps += summary.Steps
		p.Steps.Ports += summary.Ports
		p.Steps.Add(summary.Basis)
		p.Steps.Passed += summary.Passed
		p.Steps.Failed += summary.Failed
		p.Steps.Skipped += r.StepsSkipped
		p.Steps.Drifted += summary.Drifted
	}
	return p
}

// tone is the class that colours a status.
func tone(status suite.Status) string {
	return map[suite.Status]string{suite.Passed: "good", suite.Failed: "bad", suite.Skipped: "warn"}[status]
}

// text spells out what HTML's escaping lets through: control characters and
// bidirectional overrides. Templates hand it strings of several types.
func text(value any) string { return report.Escape(fmt.Sprint(value)) }

// lines is text for a message of several lines.
func lines(value any) string {
	parts := strings.Split(strings.TrimSpace(fmt.Sprint(value)), "\n")
	return strings.Join(envelope.Map(parts, report.Escape), "\n")
}
