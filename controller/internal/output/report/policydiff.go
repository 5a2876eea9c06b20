package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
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
	changes = slices.DeleteFunc(slices.Clone(changes), func(c inspect.Change) bool { return c.NewAccess != widening })
	if len(changes) > 0 {
		t.line(heading)
	}
	cause := func(c inspect.Change) [5]string {
		return [5]string{c.Example, c.From, c.To, placed(c.FromRule), placed(c.ToRule)}
	}
	for _, group := range envelope.Group(changes, cause) {
		c, names := group[0], envelope.Map(group, func(c inspect.Change) string { return c.Operation })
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

func placed(rule *evidence.Rule) string {
	if rule.Line == nil {
		return brief(string(rule.Text))
	}
	return fmt.Sprintf("%s:%d %s", rule.File, *rule.Line, brief(string(rule.Text)))
}
