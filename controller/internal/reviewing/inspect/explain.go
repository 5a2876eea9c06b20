package inspect

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/loader"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// An Explanation is the data of an "explain" envelope.
type Explanation struct {
	Decision  string `json:"decision"`
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Target    text   `json:"target"`
	OS        string `json:"os"`
	// Rule is the one in doubt if the decision is unknown.
	Rule   Rule     `json:"rule"`
	Why    text     `json:"why"`
	Beaten []Beaten `json:"beaten"`
	// Path is nil unless the target is one.
	Path     *Path     `json:"path"`
	Notes    []string  `json:"notes"`
	Findings []Finding `json:"findings"`
}

// A Rule has no file or line when the language has it built in.
type Rule struct {
	File text   `json:"file"`
	Line *int   `json:"line"`
	Text string `json:"text"`
}

// Beaten is a rule that matches, or may match, and did not decide.
type Beaten struct {
	Rule Rule   `json:"rule"`
	Why  string `json:"why"`
}

// A Path is how the target was resolved.
type Path struct {
	Resolved string `json:"resolved"`
	Links    []Link `json:"links"`
	// Type is empty unless a file was seen.
	Type text `json:"type"`
	// Error is why the rest of the path was taken as written.
	Error text `json:"error"`
}

// A Link is a symbolic link that the path went through.
type Link struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// Explain decides one operation under a policy that has compiled.
func Explain(p *loader.Policy, operation, kind, target string) (*Explanation, error) {
	target = p.Expand(target)
	query, err := p.Language.Query(operation, kind, target)
	if err != nil {
		return nil, err
	}
	e := &Explanation{
		Operation: string(query.Operation), Kind: query.Kind, Target: text(target), OS: p.OS,
		Findings: envelope.Map(p.Findings, finding),
	}
	if query.Subject.Path != "" {
		if e.Path, err = resolve(&query, p.OS); err != nil {
			return nil, err
		}
	}
	answer := p.Model.Explain(decisive(p.Model, &query), &query.Subject)
	e.Decision, e.Rule, e.Why = answer.Verdict.String(), rule(answer.Rule), text(answer.Why)
	e.Beaten = envelope.Map(answer.Beaten, func(b policy.Beaten) Beaten { return Beaten{rule(b.Rule), b.Why} })
	e.Notes = notes(p, query, answer.Verdict)
	return e, nil
}

// decisive returns the first of a query's needs that is refused, or else the last
// that a written rule allows.
func decisive(model *policy.Policy, query *loader.Query) policy.Operation {
	chosen := query.Operation
	for i, operation := range query.Needs {
		decision := model.Decide(operation, &query.Subject)
		if decision.Verdict != policy.Allow {
			return operation
		}
		if i == 0 || decision.Rule.Pos.Line != 0 {
			chosen = operation
		}
	}
	return chosen
}

func rule(r *policy.Rule) Rule {
	return Rule{File: text(r.Pos.File), Line: ordinal(r.Pos.Line), Text: r.Text}
}

// resolve makes the query's path the one that the system's kernel would check.
func resolve(query *loader.Query, system string) (*Path, error) {
	name := query.Subject.Path
	if !path.IsAbs(name) {
		if system != host.OS() {
			return nil, fmt.Errorf("the path %q is relative, and this machine's directory means nothing on %s\nhint: give an absolute path", name, system)
		}
		cwd, err := os.Getwd()
		if err != nil {
			return nil, fmt.Errorf("resolve %q: %w", name, err)
		}
		// Cleaning would undo a ".." after a link.
		name = cwd + "/" + name
	}
	found := policy.Resolve(name, !query.OnLink, host.LookupFor(system))
	query.Subject.Path = found.Path
	result := &Path{Resolved: found.Path, Links: envelope.Map(found.Links, func(l policy.Link) Link { return Link(l) })}
	if found.Exists {
		query.Subject.Vnode, result.Type = found.Vnode, text(found.Vnode.String())
	}
	if found.Err != nil {
		result.Error = text(found.Err.Error())
	}
	return result, nil
}

// notes say where the answer may not be the one that the question was after.
func notes(p *loader.Policy, query loader.Query, verdict policy.Verdict) []string {
	notes := []string{}
	if verdict == policy.Unknown {
		notes = append(notes, "a back end that enforces the model treats unknown as deny")
	}
	if query.Subject.Bare {
		notes = append(notes, "with no target, rules that have a filter are skipped")
	}
	if strings.HasSuffix(string(query.Operation), "*") {
		notes = append(notes, "this asks about the wildcard itself; a rule for an operation under it may decide otherwise")
	}
	if strings.HasPrefix(query.Subject.Path, loader.PlaceholderWork+"/") {
		notes = append(notes, "the specimen's fixtures are not made, so its links are not followed; \"run --predict\" follows them")
	}
	if slices.ContainsFunc(p.Imports, func(i loader.Import) bool { return i.StandIn }) {
		notes = append(notes, "a stand-in replaces a system profile, which may decide otherwise; --import-path supplies the real one")
	}
	return notes
}
