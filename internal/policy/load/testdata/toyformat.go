// Package toyformat is the smallest format. After the line "#toy", each line names a
// folder that may not be read. All else is allowed.
package toyformat

import (
	"bytes"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

var Format = format.Format{
	Name:       "toy",
	Recognises: func(file sbpl.Source) bool { return bytes.HasPrefix(file.Text, []byte("#toy\n")) },
	Compile:    compile,
}

func compile(p *format.Policy) error {
	file := p.Document.Sources[0]
	rules := []*policy.Rule{{Verdict: policy.Allow, Operation: "default", Pos: diag.Position{File: file.Name, Line: 1}, Text: "#toy"}}
	for i, folder := range strings.Fields(string(file.Text))[1:] {
		at := diag.Position{File: file.Name, Line: i + 2}
		if !strings.HasPrefix(folder, "/") {
			return diag.Errorf(diag.BadPolicy, at, "%q is not an absolute path", folder)
		}
		below := policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: folder}
		rules = append(rules, &policy.Rule{Verdict: policy.Deny, Operation: "file-read-data", Filter: below, Pos: at, Text: "hide " + folder})
	}
	p.Model = sbpl.Model(rules, p.Environment.OS)
	return nil
}
