package specimens

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// extensionKind is the kind of an attempt on a sandbox extension, and the key of its long form.
const extensionKind = "extension"

// An extensionOperation says how one of the four is written.
type extensionOperation struct {
	name string
	// keys are those of the long form, which are all required.
	keys []string
	// subject is the key that the short form's OPERATION: VALUE stands for.
	subject string
	// shortKeys are the other keys of the short form.
	shortKeys []string
}

var extensionOperations = []extensionOperation{
	{"issue", []string{"family", "authority", "target", "token_ref"}, "target", []string{"as", "authority"}},
	{"transfer", []string{"token_ref", "recipient", "delivery_ref"}, "token_ref", []string{"to", "as"}},
	{"consume", []string{"delivery_ref", "handle_ref"}, "delivery_ref", []string{"as"}},
	{"release", []string{"handle_ref"}, "handle_ref", nil},
}

// extensionStepKeys are what a step has beside its extension.
var extensionStepKeys = []string{"step_id", "expect", "expect_in"}

var extensionExamples = map[string]string{
	"family": "file", "authority": "read", "target": "/a/file", "recipient": "app", "token_ref": "t", "delivery_ref": "d", "handle_ref": "h",
}

// extensionEntry finds the key that makes a step one on an extension. Without actors,
// a key such as "release" may be a plugin's action.
func (p *planner) extensionEntry(step *document.Node) *document.Entry {
	for i, e := range step.Entries {
		isLong := e.Key == extensionKind && (len(p.actors) > 0 || e.Value.Kind == document.Mapping)
		if isLong || len(p.actors) > 0 && findExtensionOperation(e.Key) != nil {
			return &step.Entries[i]
		}
	}
	return nil
}

func findExtensionOperation(name string) *extensionOperation {
	if i := slices.IndexFunc(extensionOperations, func(o extensionOperation) bool { return o.name == name }); i >= 0 {
		return &extensionOperations[i]
	}
	return nil
}

// extension reads a step that actor takes on an extension, in either form.
func (p *planner) extension(step *document.Node, e *document.Entry, actor string) *runnerv1.Attempt {
	if len(p.actors) == 0 {
		p.Fail(e.Position, "a step on an extension needs actors", "declare who issues it and who consumes it under actors, and write phases")
		return nil
	}
	if e.Key == extensionKind {
		p.Object(step, "a step on an extension", append([]string{extensionKind}, extensionStepKeys...)...)
		return p.longExtension(e.Value, actor)
	}
	return p.longExtension(p.expandExtension(step, e, actor), actor)
}

// expandExtension returns the long form of a short step. A delivery or a handle that is
// given no name is called after its token, so that one name serves from issue to release.
func (p *planner) expandExtension(step *document.Node, e *document.Entry, actor string) *document.Node {
	operation := findExtensionOperation(e.Key)
	p.Object(step, "a step that has "+e.Key, slices.Concat([]string{e.Key}, operation.shortKeys, extensionStepKeys)...)
	subject := p.Required(step, "the step", e.Key, extensionExamples[operation.subject])
	at := func(value string) *document.Node {
		return &document.Node{Kind: document.String, Text: value, Position: e.Value.Position}
	}
	givenOr := func(key, fallback string) *document.Node {
		if p.Optional(step, key) != "" {
			return step.Get(key)
		}
		return at(fallback)
	}
	long := mapping(entry("operation", at(e.Key)))
	long.Position = step.Position
	set := func(key string, value *document.Node) { long.Entries = append(long.Entries, entry(key, value)) }
	switch e.Key {
	case "issue":
		p.Required(step, "the issue", "as", "document")
		set("family", at("file"))
		set("authority", givenOr("authority", "read"))
		set("target", e.Value)
		set("token_ref", step.Get("as"))
	case "transfer":
		recipient := p.Required(step, "the transfer", "to", diag.Printable(p.actors[0]))
		set("token_ref", e.Value)
		set("recipient", step.Get("to"))
		set("delivery_ref", givenOr("as", deliveryName(subject, recipient)))
	case "consume":
		delivery := p.refs.find(deliveryRef, subject, deliveryName(subject, actor))
		set("delivery_ref", at(delivery))
		set("handle_ref", givenOr("as", handleName(delivery)))
	case "release":
		set("handle_ref", at(p.refs.find(handleRef, subject, handleName(subject), handleName(deliveryName(subject, actor)))))
	}
	return long
}

func deliveryName(token, recipient string) string { return token + "@" + recipient }

func handleName(delivery string) string { return delivery + ".handle" }

func (p *planner) longExtension(n *document.Node, actor string) *runnerv1.Attempt {
	p.Mapping(n, "an extension")
	if p.Required(n, "the extension", "operation", "issue"); p.Failed() {
		return nil
	}
	operation := findExtensionOperation(p.OneOf(n.Get("operation"), "operation on an extension", "issue", "transfer", "consume", "release"))
	if operation == nil {
		return nil
	}
	p.Object(n, "the "+operation.name, append([]string{"operation"}, operation.keys...)...)
	for _, key := range operation.keys {
		p.Required(n, "the "+operation.name, key, extensionExamples[key])
	}
	if p.Failed() {
		return nil
	}
	e := &runnerv1.Extension{}
	attempt := &runnerv1.Attempt{Kind: extensionKind, Action: operation.name, Target: p.Optional(n, "target"), Extension: e}
	switch operation.name {
	case "issue":
		e.Family = p.OneOf(n.Get("family"), "family", "file")
		e.Authority = p.OneOf(n.Get("authority"), "authority", "read", "read_write")
		if !path.IsAbs(attempt.Target) && !strings.HasPrefix(attempt.Target, "${") {
			p.Fail(n.Get("target").Position, "the path "+diag.Quote(attempt.Target)+" is not absolute", "start it with /, ${WORK} or ${HOME}; nothing expands ~")
		}
		e.TokenRef = p.define(n.Get("token_ref"), tokenRef, actor)
	case "transfer":
		e.TokenRef, e.Recipient = p.use(n.Get("token_ref"), tokenRef, actor), p.actorAt(n.Get("recipient"))
		e.DeliveryRef = p.define(n.Get("delivery_ref"), deliveryRef, e.Recipient)
	case "consume":
		e.DeliveryRef = p.use(n.Get("delivery_ref"), deliveryRef, actor)
		e.HandleRef = p.define(n.Get("handle_ref"), handleRef, actor)
	case "release":
		e.HandleRef = p.use(n.Get("handle_ref"), handleRef, actor)
	}
	return attempt
}

// extensionNode writes the long form, which names every reference.
func extensionNode(attempt *runnerv1.Attempt) *document.Node {
	e := attempt.Extension
	return oneLine(mapping(field("operation", attempt.Action), field("family", e.Family), field("authority", e.Authority), field("target", attempt.Target),
		field("token_ref", e.TokenRef), field("recipient", e.Recipient), field("delivery_ref", e.DeliveryRef), field("handle_ref", e.HandleRef)))
}
