package scaffold

import (
	"path"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// letters are one operation for each of unveil's letters.
var letters = []policy.Operation{"file-read-data", "file-write-data", "process-exec*", "file-write-create"}

// probePledge tries each letter inside each unveiled path, a file outside them
// all, and the promises that need no path.
func (p *plan) probePledge() {
	for _, unveiled := range p.Pledge.Unveiled {
		p.addRoot(unveiled.Path)
	}
	for _, unveiled := range p.Pledge.Unveiled {
		name := unveiled.Path
		if inWork(name) {
			name = path.Join(name, "file")
		}
		for _, op := range letters {
			p.askPledge(op, "path", name)
		}
	}
	for _, op := range []policy.Operation{"file-read-data", "file-write-data", "file-write-mode"} {
		p.askPledge(op, "path", work+"/outside")
	}
	p.askPledge("process-fork", "none", "")
	p.askPledge("network-outbound", "remote_tcp", listenerAddress)
}

func (p *plan) askPledge(op policy.Operation, kind, value string) {
	subject, _, err := policy.ParseSubject(op, kind, value)
	if err != nil || !printable(value) || !p.locate(&subject) {
		p.notes = append(p.notes, "No step was found for "+string(op)+" on "+value)
		return
	}
	subject.Bare = false
	c := probe{question: question{operation: op, kind: kind, value: value}, vnode: subject.Vnode}
	asked, _ := pledge.Ask(string(op)) // The operations here are all known.
	for _, model := range []*policy.Policy{p.Pledge.Promised(p.Pledge.Promises), p.Pledge.Veil()} {
		for _, action := range asked.Actions {
			next := model.Judge(action, &subject)
			if c.decision.Rule == nil || c.decision.Verdict == policy.Allow && (next.Verdict != policy.Allow || next.Rule.Pos.Line > 0) {
				c.decision = next
			}
		}
	}
	if a, ok := p.attemptFor(op, &subject); ok {
		c.action = a.action
	}
	if c.decision.Verdict != policy.Unknown {
		p.add(c, cite(c.decision.Rule))
	}
}
