package specimens

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policywire"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A Layout is what a specimen's file holds besides the [Specimen]. Each comment
// becomes one line, and a long one is cut short.
type Layout struct {
	// PolicyFiles are written as policy.file, in place of the policy's source.
	PolicyFiles []string
	Header      []string
	// Sections has the comments above each top-level key, such as "fixtures".
	Sections map[string][]string
	// Steps has the comments above each step, by its index.
	Steps map[int][]string
}

// YAML writes the specimen as people do, with its steps in the short form. Fields that
// are not set are left out. Text is written as it is, so ${NAME} stays a variable.
// Text that is not UTF-8 is an error, and so are two fixtures of one kind and name.
// A specimen that is past the size limit for YAML is written as JSON, without comments.
func (s *Specimen) YAML(layout Layout) ([]byte, error) {
	steps := s.stepNodes(true)
	root, err := s.tree(layout.PolicyFiles, steps)
	if err != nil {
		return nil, fmt.Errorf("cannot write the specimen: %w", err)
	}
	comments := document.Comments{root: layout.Header}
	for key, lines := range layout.Sections {
		comments[root.Get(key)] = lines
	}
	for i, step := range steps {
		comments[step] = layout.Steps[i]
	}
	return root.YAML(comments)
}

// JSON is like [Specimen.YAML], but writes indented JSON, with the steps in the long form.
func (s *Specimen) JSON() ([]byte, error) {
	root, err := s.tree(nil, s.stepNodes(false))
	if err != nil {
		return nil, fmt.Errorf("cannot write the specimen: %w", err)
	}
	return root.IndentedJSON(), nil
}

// PledgeYAML writes a policy file that stands alone, below the comments of header.
func PledgeYAML(spec pledge.Spec, header ...string) ([]byte, error) {
	root := mapping(append([]document.Entry{field("format", "pledge")}, pledgeEntries(spec)...)...)
	if err := root.Check(); err != nil {
		return nil, fmt.Errorf("cannot write the policy: %w", err)
	}
	return root.YAML(document.Comments{root: header})
}

// AmendPledgeYAML edits a policy file that stands alone, and keeps its comments. The
// promises that changes has replace the file's, and its unveils follow the file's.
func AmendPledgeYAML(old []byte, changes pledge.Spec) ([]byte, error) {
	root := mapping(pledgeEntries(changes)...)
	if err := root.Check(); err != nil {
		return nil, fmt.Errorf("cannot write the policy: %w", err)
	}
	return document.AmendYAML(old, root)
}

func (s *Specimen) stepNodes(shortForm bool) (steps []*document.Node) {
	for i, step := range s.Steps {
		steps = append(steps, stepNode(step, i+1, shortForm))
	}
	return steps
}

// policyEntry writes the policy, or the actors that stand in its place.
func (s *Specimen) policyEntry(policyFiles []string) (document.Entry, error) {
	if len(s.Actors) > 0 {
		actors, err := actorsNode(s.Actors)
		return entry("actors", actors), err
	}
	policy, err := policyNode(policywire.Decode(s.Policy), policyFiles)
	return entry("policy", policy), err
}

func (s *Specimen) tree(policyFiles []string, steps []*document.Node) (*document.Node, error) {
	policy, err := s.policyEntry(policyFiles)
	if err != nil {
		return nil, err
	}
	matrix, err := matrixNode(s.Matrix)
	if err != nil {
		return nil, err
	}
	root := mapping(
		field("specimen_id", s.ID),
		field("description", s.Description),
		field("run_kind", s.RunKind),
		policy,
		section("runner", runnerNode(s.Runner)),
		section("fixtures", fixturesNode(s.Fixtures)),
		section("matrix", matrix),
		section("instrumentation", mapping(section("ports", list(s.Ports, portNode)))),
		s.planEntry(steps),
	)
	return root, root.Check()
}

func policyNode(p format.Document, files []string) (*document.Node, error) {
	entries := []document.Entry{field("format", p.Format)}
	var sources []sbpl.Source
	var augments []string
	for _, source := range p.Sources {
		if name := load.AugmentName(source); name != "" {
			augments = append(augments, name)
		} else {
			sources = append(sources, source)
		}
	}
	switch {
	case len(files) == 1:
		entries = append(entries, entry("file", text(files[0])))
	case len(files) > 1:
		entries = append(entries, entry("file", oneLine(list(files, text))))
	case len(sources) == 1:
		entries = append(entries, entry("source", text(string(sources[0].Text))))
	case len(sources) > 1:
		return nil, errors.New("a policy in fragments needs the names of its files")
	}
	entries = append(entries, section("augments", oneLine(list(augments, text))))
	entries = append(entries, section("launcher", oneLine(list(p.Launcher, text))), section("params", sortedMapping(p.Params, text)))
	if p.Pledge != nil {
		entries = append(entries, pledgeEntries(*p.Pledge)...)
	}
	if p.Options == "" {
		return mapping(entries...), nil
	}
	return document.Decode("options.json", []byte(p.Options), "", func(_ *document.Decoder, options *document.Node) *document.Node {
		return mapping(append(entries, entry("options", options))...)
	})
}

func pledgeEntries(spec pledge.Spec) []document.Entry {
	unveils := list(spec.Unveil, func(path pledge.Path) *document.Node {
		return oneLine(mapping(entry("path", text(path.Name)), entry("permissions", text(path.Letters))))
	})
	return []document.Entry{
		optional("promises", spec.Promises, text),
		optional("execpromises", spec.ExecPromises, text),
		section("unveil", unveils),
	}
}

func runnerNode(r Runner) *document.Node {
	return oneLine(mapping(field("mode", r.Mode), field("id", r.ID), field("service", r.Service),
		section("required_entitlements", list(r.RequiredEntitlements, text))))
}

func fixturesNode(f *runnerv1.Fixtures) *document.Node {
	var copies, files, symlinks, listeners, hosts []document.Entry
	for _, copied := range f.GetCopies() {
		copies = append(copies, entry(copied.Path, text(copied.Source)))
	}
	for _, file := range f.GetFiles() {
		value := text(string(file.Content))
		if file.Mode != nil {
			value = oneLine(mapping(entry("content", value), field("mode", fmt.Sprintf("%04o", *file.Mode))))
		}
		files = append(files, entry(file.Path, value))
	}
	for _, link := range f.GetSymlinks() {
		symlinks = append(symlinks, entry(link.Path, text(link.Target)))
	}
	for _, listener := range f.GetListeners() {
		value := text(listener.Network)
		if listener.Path != "" {
			value = oneLine(mapping(entry("network", value), field("path", listener.Path)))
		}
		listeners = append(listeners, entry(listener.Name, value))
	}
	for _, host := range f.GetHosts() {
		hosts = append(hosts, entry(host.Name, text(host.Listener)))
	}
	return mapping(
		section("copy", mapping(copies...)),
		section("dirs", list(f.GetDirs(), text)),
		section("files", mapping(files...)),
		section("symlinks", mapping(symlinks...)),
		section("listeners", mapping(listeners...)),
		section("hosts", mapping(hosts...)),
	)
}

// stepNode writes the step that is at place in the plan, counting from 1.
func stepNode(step Step, place int, shortForm bool) *document.Node {
	var entries []document.Entry
	if step.Step.Id != "step-"+strconv.Itoa(place) {
		entries = append(entries, field("step_id", step.Step.Id))
	}
	if attempt := step.Step.Attempt; attempt != nil {
		entries = append(entries, attemptEntries(attempt, shortForm)...)
	}
	entries = append(entries, claimEntries(step.Step.Never)...)
	expectIn := sortedMapping(step.ExpectIn, func(e *Expectation) *document.Node { return expectationNode(*e) })
	if query := step.Step.Query; query != nil {
		entries = append(entries, entry("sandbox_check", queryNode(query)))
	}
	return mapping(append(entries, optional("expect", step.Expect, expectationNode), section("expect_in", oneLine(expectIn)))...)
}

func attemptEntries(attempt *runnerv1.Attempt, shortForm bool) []document.Entry {
	if attempt.Extension != nil {
		return []document.Entry{entry(extensionKind, extensionNode(attempt))}
	}
	if isCommand(attempt.Kind, attempt.Action) {
		if shortForm {
			return commandEntries(attempt.Action, attempt)
		}
		named := []document.Entry{field("kind", attempt.Kind), field("action", attempt.Action)}
		return []document.Entry{entry("attempt", oneLine(mapping(append(named, commandEntries("target", attempt)...)...)))}
	}
	target := field("target", attempt.Target)
	if attempt.Action == "pledge" {
		// Empty promises allow nothing, so they are not left out.
		target.Value = text(attempt.Target)
	}
	to, args := field("to", attempt.To), section("args", oneLine(list(attempt.Args, text)))
	if known := probe.Of(attempt.Kind, attempt.Action); known != nil && shortForm {
		return []document.Entry{entry(cmp.Or(known.Alias, known.Action), cmp.Or(target.Value, &document.Node{})), to, args}
	}
	long := mapping(field("kind", attempt.Kind), field("action", attempt.Action), target, to, args)
	return []document.Entry{entry("attempt", oneLine(long))}
}

func queryNode(query *runnerv1.Query) *document.Node {
	filter := mapping()
	if cmp.Or(query.FilterKind, "none") != "none" || query.FilterValue != "" {
		filter = mapping(field("kind", query.FilterKind), field("value", query.FilterValue))
	}
	return oneLine(mapping(field("operation", query.Operation), section("filter", filter)))
}

func expectationNode(e Expectation) *document.Node {
	if e == (Expectation{Verdict: e.Verdict}) {
		return text(e.Verdict)
	}
	return oneLine(mapping(field("verdict", e.Verdict), field("errno_name", e.ErrnoName), field("outcome", e.Outcome),
		optional("exit_code", e.ExitCode, number), field("stdout", e.Stdout), field("stderr", e.Stderr), optional("denials", e.Denials, denialsNode)))
}
