package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
)

// mostOperations is how many are named where the same two rules change them all.
const mostOperations = 6

// Difference prints what is newly allowed, what is newly denied, and any doubt.
func (t *Terminal) Difference(d *inspect.Difference) {
	t.changes(span{red, "Newly allowed"}, d.Changes, true)
	t.changes(span{green, "Newly denied"}, d.Changes, false)
	if !d.Exact {
		t.line(span{yellow, "Not exact: there may be more"})
		for _, doubt := range d.Doubts {
			t.line(span{plain, "  " + doubt})
		}
	} else if len(d.Changes) == 0 {
		t.line(span{green, "No difference"}, span{plain, ": the two policies give every request the same verdict"})
	}
}

func (t *Terminal) changes(heading span, changes []inspect.Change, widening bool) {
	var groups []string
	operations, first := map[string][]string{}, map[string]inspect.Change{}
	for _, c := range changes {
		key := fmt.Sprintf("%q %s %s %s %s", c.Example, c.From, c.To, placed(c.FromRule), placed(c.ToRule))
		if c.NewAccess == widening && operations[key] == nil {
			groups, first[key] = append(groups, key), c
		}
		operations[key] = append(operations[key], c.Operation)
	}
	if len(groups) > 0 {
		t.line(heading)
	}
	for _, key := range groups {
		names, c := operations[key], first[key]
		if len(names) > mostOperations {
			names = append(slices.Clip(names[:mostOperations]), fmt.Sprintf("and %d more", len(names)-mostOperations))
		}
		var given span
		if c.Given != "" {
			given = span{dim, "  if " + string(c.Given)}
		}
		t.line(span{bold, "  " + strings.Join(names, ", ")}, span{plain, "  " + c.Example}, given)
		t.line(span{plain, fmt.Sprintf("    was %-7s ", c.From)}, span{dim, placed(c.FromRule)})
		t.line(span{plain, fmt.Sprintf("    now %-7s ", c.To)}, span{dim, placed(c.ToRule)})
	}
}

func placed(rule inspect.Rule) string {
	if rule.Line == nil {
		return brief(rule.Text)
	}
	return fmt.Sprintf("%s:%d %s", rule.File, *rule.Line, brief(rule.Text))
}
