package specimens

import (
	"slices"
	"strconv"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/probe"
)

// A plannedStep is a step as it would be written with one target.
type plannedStep struct {
	planItem
	// number is the place in the plan of the entry that it came from, counting from 1.
	number int
	// suffix ends its id, such as ".2" for the second target of a list.
	suffix string
}

// splitTargets makes one step for each target in a list. It stops once past the limit on steps.
func (p *planner) splitTargets(items []planItem) (steps []plannedStep) {
	for i, item := range items {
		targets, withTarget := targetList(item.node)
		switch {
		case targets == nil || p.extensionEntry(item.node) != nil:
			steps = append(steps, plannedStep{planItem: item, number: i + 1})
			continue
		case len(targets.Items) == 0:
			p.Fail(targets.Position, "the list of targets is empty", "add a target, or remove the step")
		}
		for j, target := range targets.Items {
			if p.Text(target, "a target"); p.Failed() || len(steps) > maxSteps {
				return steps
			}
			node := withTarget(target)
			node.Position = target.Position
			steps = append(steps, plannedStep{planItem: planItem{node, item.phase}, number: i + 1, suffix: "." + strconv.Itoa(j+1)})
		}
	}
	return steps
}

// targetList returns a step's list of targets, or nil, and a way to copy the step with one of them.
func targetList(step *document.Node) (*document.Node, func(*document.Node) *document.Node) {
	if step.Get("never") != nil {
		return nil, nil // its lists belong to one claim
	}
	for _, e := range step.Entries {
		if e.Key == "attempt" {
			target := e.Value.Get("target")
			if target != nil && target.Kind == document.List && !isCommand(textOf(e.Value.Get("kind")), textOf(e.Value.Get("action"))) {
				return target, func(one *document.Node) *document.Node {
					return replaced(step, e.Key, replaced(e.Value, "target", one))
				}
			}
		} else if e.Value.Kind == document.List && !slices.Contains(stepKeys, e.Key) && !isCommand("", e.Key) {
			return e.Value, func(one *document.Node) *document.Node { return replaced(step, e.Key, one) }
		}
	}
	return nil, nil
}

// isCommand reports whether an action is run, whose list is one command's arguments.
func isCommand(kind, action string) bool {
	known := probe.Of(kind, action)
	return known != nil && known.Target == probe.Command
}

func textOf(n *document.Node) string {
	if n.Unset() {
		return ""
	}
	return n.Text
}

// replaced returns a copy of a mapping, with another value under key.
func replaced(n *document.Node, key string, value *document.Node) *document.Node {
	copied := *n
	copied.Entries = slices.Clone(n.Entries)
	copied.Entries[slices.IndexFunc(n.Entries, func(e document.Entry) bool { return e.Key == key })].Value = value
	return &copied
}
