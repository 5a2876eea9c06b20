package specimens

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func compileSchema(t *testing.T, fragment string) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("specimen.schema.json" + fragment)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func mustDocument(t *testing.T, name string, text []byte) *document.Node {
	t.Helper()
	root, fault := document.Decode(name, text, "", rootOf)
	if fault != nil {
		t.Fatalf("%s: %v", name, fault)
	}
	return root
}

func validate(t *testing.T, schema *jsonschema.Schema, root *document.Node) error {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(root.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(value)
}

func validateFiles(t *testing.T, paths []string) {
	t.Helper()
	schema := compileSchema(t, "")
	for _, path := range paths {
		if err := validate(t, schema, mustDocument(t, path, contents(t, path))); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSchemaAcceptsShippedSpecimens(t *testing.T) {
	paths := slices.Concat(glob(t, "apps/*.yaml"), glob(t, "../plugins/examples/*/workspace.yaml"))
	err := filepath.WalkDir("examples", func(path string, _ fs.DirEntry, err error) error {
		if extension := filepath.Ext(path); extension == ".yaml" || extension == ".json" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	validateFiles(t, paths)
}

func TestSchemaAcceptsGoldenSpecimens(t *testing.T) {
	validateFiles(t, glob(t, "../controller/internal/released/testdata/*/files/specimens/*"))
}

func TestSchemaAcceptsPolicyWitnessSpecimens(t *testing.T) {
	validateFiles(t, glob(t, filepath.Join(testenv.Corpus(t), "policywitness", "*.json")))
	current := glob(t, filepath.Join(testenv.Corpus(t), "policywitness", "current", "*.json"))
	validateFiles(t, slices.DeleteFunc(current, func(path string) bool { return filepath.Base(path) == "capture_typo.json" }))
}

// The schema takes an unknown key in a step for a plugin's action, so an action
// that it lacks would pass every other test, and never be offered by an editor.
func TestSchemaOffersEveryAction(t *testing.T) {
	step := compileSchema(t, "#/definitions/step")
	offered := maps.Clone(step.Properties)
	maps.Copy(offered, step.AllOf[0].Ref.Properties)
	same(t, slices.Sorted(slices.Values(stepWords())), slices.Sorted(maps.Keys(offered)))

	var want []any
	for a := range probe.All() {
		want = append(want, a.Action)
	}
	same(t, want, compileSchema(t, "#/definitions/attempt").Properties["action"].AllOf[0].Ref.Examples)
}

// beyondSchema marks the faults that are not of shape: they take a file system,
// a spelling check, or a comparison of two places.
var beyondSchema = []string{"cannot read the policy file", "has no cell", "If it is a plugin's action", "unknown filter kind", "unknown operation", "has no path, so", "no output to search", "no tcp listener", "no host name",
	"there is no actor", "has no phase", "has yet to act", "no earlier step makes", "has no delivery of it", "has no handle of it"}

// A referee holds the schema and the parser to the same answer.
type referee struct {
	*testing.T
	schema            *jsonschema.Schema
	root              *document.Node
	accepted, refused int
}

func (r *referee) parse() *diag.Diagnostic {
	_, err := document.Decode("s", []byte("{}"), "examples", func(d *document.Decoder, _ *document.Node) *Specimen { return readSpecimen(d, r.root) })
	fault, _ := errors.AsType[*diag.Diagnostic](err)
	return fault
}

func (r *referee) agree() {
	fault, invalid := r.parse(), validate(r.T, r.schema, r.root)
	if fault == nil {
		r.accepted++
		if invalid != nil {
			r.Errorf("only the parser accepts %s\n%v", r.root.JSON(), invalid)
		}
		return
	}
	r.refused++
	excused := slices.ContainsFunc(beyondSchema, func(words string) bool { return strings.Contains(fault.Error(), words) })
	if invalid == nil && !excused {
		r.Errorf("only the schema accepts %s\n%v", r.root.JSON(), fault)
	}
}

// knownKeys asks the parser which keys a mapping may have, by way of its hint.
func (r *referee) knownKeys(n *document.Node) []string {
	original := n.Entries
	defer func() { n.Entries = original }()
	n.Entries = append(slices.Clone(original), document.Entry{Key: "unheard_of", Value: &document.Node{Kind: document.String, Text: "tcp"}})
	fault := r.parse()
	if fault == nil || !strings.HasPrefix(fault.Message, "unknown key") {
		return nil
	}
	// Which of two keys is a plugin's action, and which a mistake, no schema can say.
	if !slices.ContainsFunc(original, func(e document.Entry) bool { return e.Key == "http_get" }) {
		r.agree()
	}
	keys, listed := strings.CutPrefix(fault.Hint, "use one of ")
	if !listed {
		r.Fatalf("the hint no longer lists the keys: %v", fault)
	}
	return strings.Split(keys, ", ")
}

// vary tries each of values, and nothing, in every place at or below n.
func (r *referee) vary(n *document.Node, values []*document.Node) {
	for i, item := range n.Items {
		for _, n.Items[i] = range values {
			r.agree()
		}
		n.Items[i] = item
		r.vary(item, values)
	}
	if n.Kind != document.Mapping {
		return
	}
	original, keys := n.Entries, r.knownKeys(n)
	for _, e := range original {
		r.vary(e.Value, values)
		keys = append(keys, e.Key)
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		others := slices.DeleteFunc(slices.Clone(original), func(e document.Entry) bool { return e.Key == key })
		n.Entries = others
		r.agree()
		for _, value := range values {
			n.Entries = slices.Concat(others, []document.Entry{{Key: key, Value: value}})
			r.agree()
		}
	}
	n.Entries = original
}

func TestSchemaAndParserAgree(t *testing.T) {
	const step = head + "probe_plan:\n- "
	const alone = "actors: [{actor_id: a, sandbox: {mode: unapplied}}]\nphases: [{actor_id: a, actions: ["
	seeds := []string{
		"policy: {file: [workspace.sb], params: {A: 1}}",
		"policy: {format: pledge, promises: stdio, unveil: [{path: /, permissions: r}]}",
		"policy: {source: a, augments: [exec_baseline], capture_compiled_profile: true, capture_nonce: 0123456789abcdef0123456789abcdef}",
		"policy: {format: landlock, options: {read: [/]}}",
		head + "runner: {required_entitlements: [a]}\nmatrix: {a: {runner: {id: b}, params: {A: b}}}",
		head + "fixtures: {dirs: [a], files: {b: {mode: 755}}, symlinks: {c: d}}",
		head + "fixtures: {listeners: {données: {network: tcp}, b: {network: unix, path: c}}}",
		head + "instrumentation: {ports: [{kind: a, keys: [b], expected: {c: d}}]}",
		step + "{fork: , expect: {verdict: deny}, expect_in: {a: {exit_code: 1}}}\nmatrix: {a: }",
		step + "sandbox_check: {operation: a, filter: {kind: path, value: b}}",
		step + "sandbox_check: {operation: a, filter: {kind: none}}",
		step + "attempt: {kind: http, action: get}",
		step + "http_get: a",
		step + "{run: [a, b], dir: c, timeout_ms: 5, expect: {stdout: d, stderr: e, denials: [{operation: f, target: g}]}}",
		step + "stat: [a, b]",
		head + "fixtures: {copy: {a: b}}",
		head + "phases: [{actions: [{fork: }]}]",
		"actors: [{actor_id: a, policy: {source: b}}, {actor_id: c, sandbox: {mode: unapplied}}]\n" +
			"phases: [{actor_id: a, actions: [{fork: }]}, {actor_id: c, after_termination: {actor_id: a}, actions: [{fork: }]}]",
		alone + "{issue: /a, as: t}, {transfer: t, to: a}, {consume: t}, {release: t}]}]",
		alone + "{extension: {operation: issue, family: file, authority: read, target: /a, token_ref: t}}, {extension: {operation: transfer, token_ref: t, recipient: a, delivery_ref: d}}]}]",
	}
	for a := range probe.All() {
		operands := ""
		if a.To == probe.SecondPath {
			operands = ", to: b"
		}
		seeds = append(seeds, step+"attempt: {action: "+a.Action+", target: a"+operands+"}", step+"{"+a.Action+": a"+operands+"}")
		if a.Alias != "" {
			seeds = append(seeds, step+a.Alias+": a")
		}
	}
	values := mustDocument(t, "values", []byte(`[null, true, 1, -1, 0.5, "", "text", [], ["text"], {}, {"key": "text"}]`)).Items
	r := &referee{T: t, schema: compileSchema(t, "")}
	for _, seed := range seeds {
		r.root = mustDocument(t, "seed", []byte(seed))
		if fault := r.parse(); fault != nil {
			t.Fatalf("%s: %v", seed, fault)
		}
		r.agree()
		// What lies outside a plan is varied by the seeds that have none.
		if strings.HasPrefix(seed, step) {
			r.vary(r.root.Get("probe_plan"), values)
		} else {
			r.vary(r.root, values)
		}
	}
	t.Logf("%d variants accepted and %d refused", r.accepted, r.refused)
}

func TestSchemaRefusesWhatTheParserDoes(t *testing.T) {
	const step = head + "probe_plan:\n- "
	schema := compileSchema(t, "")
	for _, text := range []string{
		head + "schema_version: 0",
		head + `matrix: {"": }`,
		head + "fixtures: {listeners: {WORK: tcp}}",
		head + "fixtures: {listeners: {a.port: tcp}}",
		head + `fixtures: {files: {a: {mode: "999"}}}`,
		step + "{stat: a, unlink: a}",
		step + "{stat: a, expcet: deny}",
		step + "{stat: a, expect: {exit_code: 256}}",
		step + "{action: stat, target: a}",
		step + "exec: /bin/ls",
	} {
		if _, err := Parse("s", []byte(text), ""); err == nil {
			t.Errorf("the parser accepts %q", text)
		}
		if validate(t, schema, mustDocument(t, "s", []byte(text))) == nil {
			t.Errorf("the schema accepts %q", text)
		}
	}
}
