package inspect

import (
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
)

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
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "sandwitness", []sarifRule{}
	for _, f := range c.Findings {
		if rule := (sarifRule{f.Code}); !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		result := sarifResult{RuleID: f.Code, Level: f.Severity}
		if result.Message.Text = f.Message; f.Hint != "" {
			result.Message.Text += "\nhint: " + string(f.Hint)
		}
		place := &result.Locations[0].Physical
		place.Artifact.URI, place.Region.StartLine = fileURI(c.Files[0], dir), 1
		if f.File != "" {
			place.Artifact.URI = fileURI(string(f.File), dir)
		}
		if f.Line != nil {
			place.Region.StartLine = *f.Line
		}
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
