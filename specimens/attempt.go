package specimens

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// attempt reads a step's attempt in either form, or returns nil if it has none.
func (p *planner) attempt(step *document.Node) *runnerv1.Attempt {
	short := p.actionEntry(step)
	if short != nil {
		return p.shortAttempt(step, short)
	}
	for _, e := range step.Entries {
		if e.Key == "to" || e.Key == "args" || slices.Contains(commandKeys, e.Key) {
			p.Fail(e.Position, fmt.Sprintf("%q has no action beside it", e.Key), "in the long form it goes inside attempt")
		}
	}
	long := step.Get("attempt")
	if long.Unset() {
		return nil
	}
	p.Object(long, "attempt", "kind", "action", "target", "to", "args", "dir", "timeout_ms")
	return p.complete(long, long.Get("target"), &runnerv1.Attempt{
		Kind:   p.Optional(long, "kind"),
		Action: p.Required(long, "the attempt", "action", "open_read"),
	})
}

// actionEntry finds the key that names a short step's action. A key that we do not know
// is taken for a plugin's action, unless the step has another action or the key looks
// like a misspelling.
func (p *planner) actionEntry(step *document.Node) *document.Entry {
	var chosen *document.Entry
	for i := range step.Entries {
		e := &step.Entries[i]
		if e.Key != "attempt" && probe.Find(e.Key) == nil {
			continue
		}
		if chosen != nil {
			p.Fail(e.Position, fmt.Sprintf("the step has both %q and %q", chosen.Key, e.Key), `a step makes one attempt; start another with "- "`)
		}
		chosen = e
	}
	for i := range step.Entries {
		e := &step.Entries[i]
		if e == chosen || slices.Contains(stepKeys, e.Key) {
			continue
		}
		if chosen != nil {
			p.UnknownKey(*e, "a step", stepKeys)
			return nil
		}
		p.checkPluginAction(e)
		chosen = e
	}
	if chosen == nil || chosen.Key == "attempt" {
		return nil
	}
	return chosen
}

func (p *planner) checkPluginAction(e *document.Entry) {
	if p.pluginActions[e.Key] {
		return
	}
	p.pluginActions[e.Key] = true
	words := stepWords()
	if len(p.actors) > 0 {
		words = append(words, extensionKind, "issue", "transfer", "consume", "release")
	}
	var hint string
	switch nearest := spelling.Nearest(e.Key, words); {
	case e.Key == "" || e.Key == "kind" || e.Key == "action" || e.Key == "target":
		hint = "kind, action and target go inside attempt."
	case e.Key == "exec":
		hint = `did you mean "run" or "spawn"?`
	case nearest != "":
		hint = fmt.Sprintf("did you mean %q?", nearest)
	default:
		return
	}
	p.Fail(e.Position, fmt.Sprintf("unknown key %s in a step", diag.Quote(e.Key)),
		fmt.Sprintf("%s If it is a plugin's action, use the long form: attempt: {action: %s, target: ...}", hint, diag.Quote(e.Key)))
}

func (p *planner) shortAttempt(step *document.Node, e *document.Entry) *runnerv1.Attempt {
	attempt := &runnerv1.Attempt{Action: e.Key}
	if known := probe.Find(e.Key); known != nil {
		attempt.Action = known.Action
	}
	if e.Key == "read" && (strings.Contains(e.Value.Text, "/") || strings.HasPrefix(e.Value.Text, "${")) {
		p.Fail(e.Position, `"read" reads a sysctl, and this is a path`, `did you mean "open_read"?`)
	}
	return p.complete(step, e.Value, attempt)
}

// complete adds the operands, which are in n, and checks them if the action is
// built in. Any other action is for the runner to accept or not.
func (p *planner) complete(n, target *document.Node, attempt *runnerv1.Attempt) *runnerv1.Attempt {
	attempt.To = p.Optional(n, "to")
	if isCommand(attempt.Kind, attempt.Action) {
		p.command(n, target, attempt)
	} else {
		p.plainOperands(n, target, attempt)
	}

	known := probe.Of(attempt.Kind, attempt.Action)
	if known == nil {
		return attempt
	}
	attempt.Kind = known.Kind
	if known.To == probe.Mode && attempt.To != "" {
		attempt.To = fmt.Sprintf("%04o", readMode(p.Decoder, n.Get("to")))
	}
	switch example := known.Target.Syntax().Example; {
	case known.Target == probe.Promises && target.Unset():
		p.Fail(n.Position, "pledge needs promises", `write words such as "stdio rpath", or "" to allow nothing`)
	case example != "" && attempt.Target == "":
		p.Fail(n.Position, known.Action+" needs a target", "give it one, such as "+example)
	case known.To == probe.SecondPath && attempt.To == "":
		p.Fail(n.Position, known.Action+" needs a second path", "add one, such as to: "+known.To.Syntax().Example)
	case known.To == probe.None && attempt.To != "":
		p.Fail(n.Get("to").Position, known.Action+` takes no "to"`, "remove it: only rename, link and symlink have a second path, and chmod a mode")
	case !known.TakesArgs && known.Target != probe.Command && (len(attempt.Args) > 0 || p.hasContract && !n.Get("args").Unset()):
		p.Fail(n.Get("args").Position, known.Action+` takes no "args"`, "remove them: only spawn has arguments")
	}
	return attempt
}

func (p *planner) plainOperands(n, target *document.Node, attempt *runnerv1.Attempt) {
	if !target.Unset() {
		attempt.Target = p.Text(target, "the target")
	}
	attempt.Args = p.Texts(n.Get("args"), "args")
	for _, key := range commandKeys {
		if value := n.Get(key); !value.Unset() {
			p.Fail(value.Position, fmt.Sprintf("%s takes no %q", diag.Printable(attempt.Action), key), "remove it: only run has that")
		}
	}
}

// stepWords returns every key that a step may have without a plugin.
func stepWords() []string {
	words := append(slices.Clone(stepKeys), "never")
	for builtIn := range probe.All() {
		words = append(words, builtIn.Names()...)
	}
	return words
}
