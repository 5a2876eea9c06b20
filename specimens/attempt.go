package specimens

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// attempt reads a step's attempt in either form, or returns nil if it has none.
func (p *planner) attempt(step *node) *runnerv1.Attempt {
	short := p.actionEntry(step)
	if short != nil {
		return p.shortAttempt(step, short)
	}
	for _, e := range step.entries {
		if e.key == "to" || e.key == "args" {
			p.fail(e.position, fmt.Sprintf("%q has no action beside it", e.key), "in the long form it goes inside attempt")
		}
	}
	long := step.get("attempt")
	if long.unset() {
		return nil
	}
	p.object(long, "attempt", "kind", "action", "target", "to", "args")
	return p.complete(long, long.get("target"), &runnerv1.Attempt{
		Kind:   p.optional(long, "kind"),
		Action: p.required(long, "the attempt", "action", "open_read"),
	})
}

// actionEntry finds the key that names a short step's action. Any key may be a
// plugin's action, so one is unknown only beside an attempt or as a near miss.
func (p *planner) actionEntry(step *node) *entry {
	var chosen *entry
	for i := range step.entries {
		e := &step.entries[i]
		if e.key != "attempt" && findAction(e.key) == nil {
			continue
		}
		if chosen != nil {
			p.fail(e.position, fmt.Sprintf("the step has both %q and %q", chosen.key, e.key), `a step makes one attempt; start another with "- "`)
		}
		chosen = e
	}
	for i := range step.entries {
		e := &step.entries[i]
		if e == chosen || slices.Contains(stepKeys, e.key) {
			continue
		}
		if chosen != nil {
			p.unknownKey(*e, "a step", stepKeys)
			return nil
		}
		p.checkPluginAction(e)
		chosen = e
	}
	if chosen == nil || chosen.key == "attempt" {
		return nil
	}
	return chosen
}

func (p *planner) checkPluginAction(e *entry) {
	if p.pluginActions[e.key] {
		return
	}
	p.pluginActions[e.key] = true
	var hint string
	switch nearest := spelling.Nearest(e.key, stepWords()); {
	case e.key == "" || e.key == "kind" || e.key == "action" || e.key == "target":
		hint = "kind, action and target go inside attempt."
	case e.key == "exec":
		hint = `did you mean "spawn"?`
	case nearest != "":
		hint = fmt.Sprintf("did you mean %q?", nearest)
	default:
		return
	}
	p.fail(e.position, fmt.Sprintf("unknown key %s in a step", quote(e.key)),
		fmt.Sprintf("%s If it is a plugin's action, use the long form: attempt: {action: %s, target: ...}", hint, quote(e.key)))
}

func (p *planner) shortAttempt(step *node, e *entry) *runnerv1.Attempt {
	attempt := &runnerv1.Attempt{Action: e.key}
	if known := findAction(e.key); known != nil {
		attempt.Action = known.name
	}
	if e.key == "read" && (strings.Contains(e.value.text, "/") || strings.HasPrefix(e.value.text, "${")) {
		p.fail(e.position, `"read" reads a sysctl, and this is a path`, `did you mean "open_read"?`)
	}
	return p.complete(step, e.value, attempt)
}

// complete adds the operands, which are in n, and checks them if the action is
// built in. Any other action is for the runner to accept or not.
func (p *planner) complete(n, target *node, attempt *runnerv1.Attempt) *runnerv1.Attempt {
	if !target.unset() {
		attempt.Target = p.text(target, "the target")
	}
	attempt.To = p.optional(n, "to")
	attempt.Args = p.texts(n.get("args"), "args")

	known := findAction(attempt.Action)
	if known == nil || known.name != attempt.Action || cmp.Or(attempt.Kind, known.kind) != known.kind {
		return attempt
	}
	attempt.Kind = known.kind
	if known.takesMode && attempt.To != "" {
		attempt.To = fmt.Sprintf("%04o", p.mode(n.get("to")))
	}
	switch {
	case known.kind == "pledge" && target.unset():
		p.fail(n.position, "pledge needs promises", `write words such as "stdio rpath", or "" to allow nothing`)
	case known.target != "" && attempt.Target == "":
		p.fail(n.position, known.name+" needs a target", "give it one, such as "+known.target)
	case known.needsTo && attempt.To == "":
		p.fail(n.position, known.name+" needs a second path", "add one, such as to: ${WORK}/other")
	case !known.needsTo && !known.takesMode && attempt.To != "":
		p.fail(n.get("to").position, known.name+` takes no "to"`, "remove it: only rename, link and symlink have a second path, and chmod a mode")
	case !known.takesArgs && len(attempt.Args) > 0:
		p.fail(n.get("args").position, known.name+` takes no "args"`, "remove them: only spawn has arguments")
	}
	return attempt
}
