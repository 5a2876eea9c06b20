package inspect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sandwitness/sandwitness/internal/host"
)

// SARIF is the kind of file that [Checkup.WriteSARIF] writes.
var SARIF = host.OutputKind{Name: "SARIF report", Recognise: func(head []byte) bool {
	return bytes.HasPrefix(head, []byte(`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"sandwitness",`))
}}

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID string `json:"id"`
	}
	sarifResult struct {
		RuleID  string `json:"ruleId"`
		Level   string `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
		Locations [1]struct {
			Physical struct {
				Artifact struct {
					URI string `json:"uri"`
				} `json:"artifactLocation"`
				Region struct {
					StartLine int `json:"startLine"`
				} `json:"region"`
			} `json:"physicalLocation"`
		} `json:"locations"`
	}
)

// WriteSARIF writes the findings for a code scanning service.
func (c *Checkup) WriteSARIF(w io.Writer) error {
	return (&FolderCheckup{Policies: []*Checkup{c}}).WriteSARIF(w)
}

// WriteSARIF writes one log for all the policies.
func (c *FolderCheckup) WriteSARIF(w io.Writer) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	inlineSource := regexp.MustCompile(`(?s)^(.*)#((?:policy\.)?(?:sbpl_)?source)$`)
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "sandwitness", []sarifRule{}
	for _, f := range c.Findings() {
		if rule := (sarifRule{f.Code}); !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{RuleID: f.Code, Level: f.Severity}
		if result.Message.Text = f.Message; f.Hint != "" {
			result.Message.Text += "\nhint: " + string(f.Hint)
		}
		file, line := string(f.File), 1
		if f.Line != nil {
			line = *f.Line
		}
		// Source inside a specimen is no file that a service could open, and its lines are its own.
		if inline := inlineSource.FindStringSubmatch(file); inline != nil {
			result.Message.Text = fmt.Sprintf("%s, line %d: %s", inline[2], line, result.Message.Text)
			file, line = inline[1], 1
		}
		place := &result.Locations[0].Physical
		place.Artifact.URI, place.Region.StartLine = fileURI(file, dir), line
		run.Results = append(run.Results, result)
	}
	return json.NewEncoder(w).Encode(sarifLog{Version: "2.1.0", Runs: []sarifRun{run}})
}

// fileURI is relative below dir, which is how a service finds a file in a checkout.
func fileURI(name, dir string) string {
	if relative, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(relative) {
		name = relative
	}
	uri := url.URL{Path: filepath.Clean(name)}
	if filepath.IsAbs(name) {
		uri.Scheme = "file"
	}
	return uri.String()
}
