package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/policy/review"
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
	if len(d.Assumed) > 0 {
		t.line(span{dim, "This assumes that " + strings.Join(d.Assumed, ", and ")})
	}
}

func (t *Terminal) changes(heading span, changes []inspect.Change, widening bool) {
	groups := regions(changes, widening)
	if len(groups) > 0 {
		t.line(heading)
	}
	for _, group := range groups {
		t.region(group)
	}
}

// regions groups the changes of one direction by their region and their two rules.
func regions(changes []inspect.Change, widening bool) [][]inspect.Change {
	cause := func(c inspect.Change) string {
		return fmt.Sprintf("%q %q %q", c.Region, c.Conditions, []string{c.From, c.To, placed(c.FromRule), placed(c.ToRule)})
	}
	return envelope.Group(where(changes, func(c inspect.Change) bool { return c.NewAccess == widening }), cause)
}

// region prints the changes that the same two rules make to one region, for any number of operations.
func (t *Terminal) region(group []inspect.Change) {
	c, names := group[0], review.Abbreviate(envelope.Map(group, func(c inspect.Change) string { return c.Operation }))
	if len(names) > mostOperations {
		names = append(slices.Clip(names[:mostOperations]), fmt.Sprintf("and %d more", len(names)-mostOperations))
	}
	t.line(span{bold, "  " + strings.Join(names, ", ")}, span{plain, "  " + cmp.Or(string(c.Region), "everything")}, span{dim, remark(c)})
	if len(c.Conditions) > 0 {
		t.line(span{plain, "    if          " + strings.Join(c.Conditions, ", and ")})
	}
	if slices.ContainsFunc(group, func(other inspect.Change) bool { return !slices.Equal(other.Except, c.Except) }) {
		t.line(span{plain, "    except      parts that differ by operation"})
	} else if len(c.Except) > 0 {
		t.line(span{plain, "    except      " + strings.Join(c.Except, ", ")})
	}
	t.line(span{plain, fmt.Sprintf("    was %-7s ", c.From)}, span{dim, placed(c.FromRule)})
	t.line(span{plain, fmt.Sprintf("    now %-7s ", c.To)}, span{dim, placed(c.ToRule)})
}

// remark says what a region's name does not show at a glance.
func remark(c inspect.Change) string {
	switch {
	case c.Internet:
		return "  any host on the internet"
	case c.Region == "" || c.Example == "" || !strings.Contains(string(c.Region), "regex "):
		return ""
	}
	return "  such as " + c.Example
}

func placed(rule *evidence.Rule) string {
	if rule.Line == nil {
		return brief(string(rule.Text))
	}
	return fmt.Sprintf("%s:%d %s", rule.File, *rule.Line, brief(string(rule.Text)))
}
