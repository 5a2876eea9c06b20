package suite

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
)

// JUnit is the kind of file that [Report.WriteJUnit] writes.
var JUnit = host.OutputKind{Name: "JUnit report", Recognise: func(head []byte) bool {
	return bytes.HasPrefix(head, []byte(xml.Header+"<testsuites>\n  <testsuite name=\"sandwitness\" "))
}}

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Time       string          `xml:"time,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value int    `xml:"value,attr"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	File    string     `xml:"file,attr,omitempty"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each run, and one more that fails if the suite fails although no run did.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: "sandwitness", Tests: len(r.Runs), Time: fmt.Sprintf("%.3f", r.Elapsed.Seconds())}
	suite.Properties = []junitProperty{{"steps_attempted", r.Attempted}, {"steps_predicted", r.Predicted}, {"steps_skipped", r.StepsSkipped}}
	for _, run := range r.Runs {
		c := junitCase{Name: run.Label(), Class: run.Path, File: run.Path, Time: fmt.Sprintf("%.3f", run.Elapsed.Seconds())}
		remarks := strings.Join(run.Remarks, "\n")
		first, _, _ := strings.Cut(remarks, "\n")
		if run.ModelledFor != "" {
			c.Output = fmt.Sprintf("modelled for %s: nothing was attempted", run.ModelledFor)
		}
		if run.Status == Passed || len(run.Remarks) > 1 && run.Status == Skipped {
			c.Output += "\n" + remarks
		}
		for _, warning := range run.Warnings {
			c.Output += "\nwarning: " + warning
		}
		c.Output = strings.TrimSpace(c.Output)
		switch run.Status {
		case Failed:
			c.Failure = &junitNote{first, remarks + "\nrerun: " + run.Rerun}
			suite.Failures++
		case Skipped:
			c.Skipped = &junitNote{Message: first}
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	if r.Fault != nil && suite.Failures == 0 {
		first, _, _ := strings.Cut(r.Fault.Error(), "\n")
		suite.Cases = append(suite.Cases, junitCase{Name: "the suite", Class: suite.Name, Time: suite.Time, Failure: &junitNote{first, r.Fault.Error()}})
		suite.Tests++
		suite.Failures++
	}
	document := struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}
	encoded, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	}
	return err
}
