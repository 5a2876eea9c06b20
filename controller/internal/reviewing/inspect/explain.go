package inspect

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// An Explanation is the data of an "explain" envelope.
type Explanation struct {
	Decision  string `json:"decision"`
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Target    text   `json:"target"`
	OS        string `json:"os"`
	// Rule is the one in doubt if the decision is unknown.
	Rule   *evidence.Rule `json:"rule"`
	Why    text           `json:"why"`
	Beaten []Beaten       `json:"beaten"`
	// Path is nil unless the target is one.
	Path     *Path     `json:"path"`
	Notes    []string  `json:"notes"`
	Findings []Finding `json:"findings"`
}

// Beaten is a rule that matches, or may match, and did not decide.
type Beaten struct {
	Rule *evidence.Rule `json:"rule"`
	Why  string         `json:"why"`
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

// Explain answers a question about a policy that has compiled.
func Explain(p *format.Policy, question policy.Question) (*Explanation, error) {
	question.Target = p.Environment.Expand(question.Target)
	answer, err := p.Ask(question)
	if err != nil {
		return nil, err
	}
	system := p.Environment.OS
	if answer.Resolution != nil && !path.IsAbs(question.Target) && system != host.OS() {
		return nil, fmt.Errorf("the path %q is relative, and this machine's directory means nothing on %s\nhint: give an absolute path", question.Target, system)
	}
	beaten := p.Model.Explain(answer.Operation, &answer.Subject).Beaten
	return &Explanation{
		Operation: answer.Question.Operation, Kind: answer.Question.Kind, Target: text(question.Target), OS: system,
		Decision: answer.Verdict.String(), Rule: evidence.Cite(answer.Rule), Why: text(answer.Why),
		Beaten: envelope.Map(beaten, func(b policy.Beaten) Beaten { return Beaten{evidence.Cite(b.Rule), b.Why} }),
		Path:   pathOf(answer.Resolution), Notes: notes(p, answer), Findings: envelope.Map(p.Diagnostics, finding),
	}, nil
}

func pathOf(found *policy.Resolution) *Path {
	if found == nil {
		return nil
	}
	result := &Path{Resolved: found.Path, Links: envelope.Map(found.Links, func(l policy.Link) Link { return Link(l) })}
	if found.Exists {
		result.Type = text(found.Vnode.String())
	}
	if found.Err != nil {
		result.Error = text(found.Err.Error())
	}
	return result
}

// notes say where the answer may not be the one that the question was after.
func notes(p *format.Policy, answer *format.Answer) []string {
	notes := []string{}
	if answer.Verdict == policy.Unknown {
		notes = append(notes, "a back end that enforces the model treats unknown as deny")
	}
	if answer.Subject.Bare {
		notes = append(notes, "with no target, rules that have a filter are skipped")
	}
	if socket := answer.Subject.Socket; socket != nil && socket.Host != "" {
		notes = append(notes, "the name is not looked up, and is taken to lead to a public address that no rule names")
	}
	if rule := answer.Exception; rule != nil {
		notes = append(notes, fmt.Sprintf("the rule at %s decides some targets otherwise", rule.Pos))
	}
	if strings.HasPrefix(answer.Subject.Path, format.PlaceholderWork+"/") {
		notes = append(notes, "the specimen's fixtures are not made, so its links are not followed; \"run --predict\" follows them")
	}
	if slices.ContainsFunc(p.Imports, func(i sbpl.Import) bool { return i.StandIn }) {
		notes = append(notes, "a stand-in replaces a system profile, which may decide otherwise; --import-path supplies the real one")
	}
	return notes
}
