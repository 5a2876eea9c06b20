package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/internal/diag"
)

// shortHash is how many digits of a hash a person is shown.
const shortHash = 12

// Check prints a policy's findings, then a summary with its parameters and imports.
func (t *Terminal) Check(c *inspect.Checkup) {
	for _, finding := range c.Findings {
		t.diagnostic(finding.Diagnostic)
		if finding.Cell != "" {
			t.line(span{dim, "  in the cell " + diag.Quote(finding.Cell)})
		}
		t.line()
	}
	t.compiles(strings.Join(c.Files, " + "), c)
	for _, name := range c.ParamsMissing {
		t.labelled("parameter", span{plain, name}, span{red, "  missing"})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		var remark span
		if slices.Contains(c.ParamsUnused, name) {
			remark = span{yellow, "  unused"}
		}
		t.labelled("parameter", span{plain, name + "=" + c.Params[name]}, remark)
	}
	for _, name := range c.ParamsOptional {
		t.labelled("parameter", span{plain, name}, span{dim, "  optional, not given"})
	}
	for _, imported := range c.Imports {
		var remark span
		if imported.StandIn {
			remark = span{yellow, "  stand-in"}
		}
		detail := fmt.Sprintf("  sha256 %.*s  from %s", shortHash, imported.SHA256, imported.From)
		t.labelled("import", span{plain, imported.File}, span{dim, detail}, remark)
	}
	if c.EnforcementError != "" {
		t.line()
		t.line(span{yellow, "It cannot be enforced here: "}, span{plain, string(c.EnforcementError)})
	}
	if e := c.Enforcement; e != nil {
		t.line()
		t.layers(e)
		t.shortfalls(e)
		if len(e.Unenforced) > 0 {
			t.line(span{plain, "A run is refused unless --allow-unenforced names what is not enforced."})
		}
	}
}

// Folder prints each finding once, a line for each file, and the totals.
func (t *Terminal) Folder(c *inspect.FolderCheckup) {
	findings := c.Findings()
	for _, finding := range findings {
		t.diagnostic(finding.Diagnostic)
		t.line()
	}
	for _, p := range c.Policies {
		t.compiles(p.Files[0], p)
	}
	for _, skipped := range c.Skipped {
		t.line(span{bold, skipped.File}, span{dim, " is skipped: " + skipped.Reason})
	}
	t.line()
	t.line(span{plain, fmt.Sprintf("%d checked, %d broken, %d skipped; %s", len(c.Policies), c.Broken(), len(c.Skipped), count(len(findings), "finding"))})
}

func (t *Terminal) compiles(policy string, c *inspect.Checkup) {
	if c.Cell != "" {
		policy += " in the cell " + diag.Quote(c.Cell)
	}
	name := span{bold, policy}
	switch {
	case c.Rules == nil:
		t.line(name, span{red, " does not compile"})
	case len(c.Findings) > 0:
		t.line(name, span{yellow, " compiles with " + tally(c.Findings)}, span{plain, ": " + count(*c.Rules, "rule")})
	default:
		t.line(name, span{green, " compiles"}, span{plain, ": " + count(*c.Rules, "rule")})
	}
}

// tally calls findings warnings unless there is an error among them.
func tally(findings []inspect.Finding) string {
	if slices.ContainsFunc(findings, func(f inspect.Finding) bool { return f.Severity == string(diag.Error) }) {
		return count(len(findings), "finding")
	}
	return count(len(findings), "warning")
}
