package suite

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	File    string     `xml:"file,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each run.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: "sandwitness", Tests: len(r.Runs), Time: fmt.Sprintf("%.3f", r.Elapsed.Seconds())}
	for _, run := range r.Runs {
		c := junitCase{Name: run.Label(), Class: run.Path, File: run.Path, Time: fmt.Sprintf("%.3f", run.Elapsed.Seconds())}
		remarks := strings.Join(run.Remarks, "\n")
		first, _, _ := strings.Cut(remarks, "\n")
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
