package report

import (
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
)

// Explain prints a decision, the path it was made on, and the rules in order of precedence.
func (t *Terminal) Explain(e *inspect.Explanation) {
	colour, heading := green, "decided by"
	switch e.Decision {
	case "deny":
		colour = red
	case "unknown":
		colour, heading = yellow, "in doubt"
	}
	question := strings.TrimSpace(e.Operation + " " + string(e.Target))
	t.line(span{colour, e.Decision}, span{bold, "  " + question}, span{dim, "  (" + e.Kind + ", on " + e.OS + ")"})
	t.line()
	if e.Path != nil {
		t.resolution(string(e.Target), e.Path)
	}
	t.labelled(heading, span{plain, ruleLocation(e.Rule)}, span{colour, string(e.Rule.Text)})
	if e.Why != "" {
		t.labelled("", span{plain, string(e.Why)})
	}
	for _, beaten := range e.Beaten {
		t.labelled("over", span{plain, ruleLocation(beaten.Rule) + string(beaten.Rule.Text)})
		t.labelled("", span{dim, beaten.Why})
	}
	for _, note := range e.Notes {
		t.labelled("note", span{plain, note})
	}
	if len(e.Findings) > 0 {
		t.labelled("note", span{yellow, "the policy has " + count(len(e.Findings), "warning") + `; see "sandwitness check"`})
	}
}

func (t *Terminal) resolution(target string, path *inspect.Path) {
	if path.Resolved != target || path.Error != "" {
		t.labelled("path", span{plain, path.Resolved})
	}
	for _, link := range path.Links {
		t.labelled("", span{dim, "through the link " + link.Path + " -> " + link.Target})
	}
	if path.Error != "" {
		t.labelled("", span{yellow, "partly taken as written: " + string(path.Error)})
	}
}

func (t *Terminal) labelled(label string, spans ...span) {
	t.line(append([]span{{dim, fmt.Sprintf("  %-12s", label)}}, spans...)...)
}

// ruleLocation is empty for a built-in verdict, whose text says that it is one.
func ruleLocation(rule *evidence.Rule) string {
	if rule.Line == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d  ", rule.File, *rule.Line)
}
