package specimens

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
)

// A refKind is what a name in the steps on extensions stands for.
type refKind struct {
	noun string
	// maker is the operation that makes one.
	maker string
}

var (
	tokenRef    = refKind{"token", "issue"}
	deliveryRef = refKind{"delivery", "transfer"}
	handleRef   = refKind{"handle", "consume"}
)

type reference struct {
	kind refKind
	// owner is the only actor that may use it.
	owner string
	line  int32
	// releasedOn is the line of a handle's release, or zero.
	releasedOn int32
}

// references are those that the steps so far have made, by name.
type references map[string]*reference

// find returns the first of the names that is one of this kind, or else the first name.
func (refs references) find(kind refKind, names ...string) string {
	for _, name := range names {
		if ref := refs[name]; ref != nil && ref.kind == kind {
			return name
		}
	}
	return names[0]
}

// define returns the new name that n holds.
func (p *planner) define(n *document.Node, kind refKind, owner string) string {
	if earlier := p.refs[n.Text]; earlier != nil {
		p.Fail(n.Position, fmt.Sprintf("the name %s is taken by the %s on line %d", diag.Quote(n.Text), earlier.kind.noun, earlier.line),
			"give each token, delivery and handle its own name; in the short form, with as: NAME")
	}
	p.refs[n.Text] = &reference{kind: kind, owner: owner, line: n.Line}
	return n.Text
}

// use returns the name that n holds, which an earlier step must have given to actor. A handle can be used once.
func (p *planner) use(n *document.Node, kind refKind, actor string) string {
	name := diag.Quote(n.Text)
	hint := fmt.Sprintf("an earlier %s must give %s that %s", kind.maker, diag.Quote(actor), kind.noun)
	switch ref := p.refs[n.Text]; {
	case ref == nil:
		p.Fail(n.Position, fmt.Sprintf("no earlier step makes the %s %s", kind.noun, name), hint)
	case ref.kind != kind:
		p.Fail(n.Position, fmt.Sprintf("%s is the %s on line %d, and %s has no %s of it", name, ref.kind.noun, ref.line, diag.Quote(actor), kind.noun), hint)
	case ref.owner != actor:
		p.Fail(n.Position, fmt.Sprintf("the %s %s belongs to %s", kind.noun, name, diag.Quote(ref.owner)), hint)
	case ref.releasedOn != 0:
		p.Fail(n.Position, fmt.Sprintf("the handle %s is released already, on line %d", name, ref.releasedOn), "remove one release")
	case kind == handleRef:
		ref.releasedOn = n.Line
	}
	return n.Text
}
