package specimens

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"
	"pgregory.net/rapid"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// The seed is fixed, so that a failure repeats. Flags on the command line override these.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// hostile is text made of what YAML, JSON or our reader treat specially.
var hostile = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{"${", "${WORK}", "$${", "}", "\n", "\n\n", "\r", "\r\n", "\t", " ", "  ", "#", " #", "yes", "no", "true",
		"null", "~", "0755", "1e3", "0x1f", ".inf", "2024-01-02", "<<", "=", ":", ": ", "-", "- ", "?", "---", "...", "[", "]", "{", ",", "&a", "*a", "!",
		"!!str", "|", ">", "%", "@", "`", "'", `"`, `\`, "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\u2029", "\u200b", "\ufeff", "\ufffe",
		"“", "”", "é", "😀", "a", "/", strings.Repeat("long ", 250)})
	return strings.Join(rapid.SliceOfN(rapid.OneOf(pieces, pieces, pieces, rapid.StringN(0, 2, -1)), 0, 4).Draw(t, "pieces"), "")
})

type drawer struct{ *rapid.T }

func (d drawer) text() string { return hostile.Draw(d.T, "text") }
func (d drawer) word() string {
	return hostile.Filter(func(s string) bool { return s != "" }).Draw(d.T, "word")
}
func (d drawer) texts() []string {
	return rapid.SliceOfNDistinct(hostile, 0, 3, rapid.ID).Draw(d.T, "texts")
}
func (d drawer) pairs() map[string]string {
	return rapid.MapOfN(hostile, hostile, 0, 3).Draw(d.T, "pairs")
}
func (d drawer) upTo(most int) int { return rapid.IntRange(0, most).Draw(d.T, "number") }

func maybe[T any](d drawer, value T) *T {
	if d.upTo(1) == 0 {
		return nil
	}
	return &value
}

func (d drawer) policy() *runnerv1.Policy {
	p := &runnerv1.Policy{Format: []string{"sbpl", "pledge", "toy"}[d.upTo(2)], Params: d.pairs()}
	switch p.Format {
	case "sbpl":
		p.Sources = []*runnerv1.Source{{Text: []byte(d.text())}}
	case "pledge":
		p.Pledge = &runnerv1.Pledge{Promises: maybe(d, d.text()), Execpromises: maybe(d, d.text())}
		for range d.upTo(2) {
			p.Pledge.Unveil = append(p.Pledge.Unveil, &runnerv1.Unveil{Path: d.word(), Permissions: d.text()})
		}
	default:
		options, _ := json.Marshal(map[string]any{d.text(): []any{d.text(), nil, true, -1.5, d.pairs()}})
		p.OptionsJson = string(options)
	}
	return p
}

func (d drawer) runner() Runner {
	return Runner{Mode: d.text(), ID: d.text(), Service: d.text(), RequiredEntitlements: d.texts()}
}

func (d drawer) expectation() Expectation {
	return Expectation{Verdict: verdicts[d.upTo(len(verdicts)-1)], ErrnoName: []string{"", "EPERM"}[d.upTo(1)], Outcome: d.text(), ExitCode: maybe(d, d.upTo(255))}
}

func (d drawer) attempt() *runnerv1.Attempt {
	return []*runnerv1.Attempt{
		{Kind: "file", Action: "open_read", Target: d.word()},
		{Kind: "file", Action: "rename", Target: d.word(), To: d.word()},
		{Kind: "file", Action: "chmod", Target: d.word(), To: "0700"},
		{Kind: "exec", Action: "spawn", Target: d.word(), Args: d.texts()},
		{Kind: "process", Action: "fork"},
		{Kind: "sysctl", Action: "read", Target: d.word()},
		{Kind: "pledge", Action: "pledge", Target: d.text()},
		{Kind: "plugin", Action: "stat"},
		{Action: "sysctl"},
		{Kind: d.text(), Action: d.word(), Target: d.text(), To: d.text(), Args: d.texts()},
	}[d.upTo(9)]
}

func (d drawer) portExpectation() PortExpectation {
	return []PortExpectation{{Verdict: "deny"}, {Status: "killed"}, {Verdict: "allow", Status: "ok"}, {ErrnoName: "EPERM"}}[d.upTo(3)]
}

func (d drawer) cell(name string) load.Cell {
	policy := policywire.Decode(d.policy())
	policy.HasVariables, policy.Launcher = true, nil
	cell := load.Cell{Name: name, Params: d.pairs(), Policy: maybe(d, policy), OS: []string{"", "macos"}[d.upTo(1)]}
	cell.Launcher = [][]string{nil, {}, {"env", "--"}}[d.upTo(2)]
	cell.Entitlements = []load.Entitlements{nil, {}, {
		"flag":   {Flag: d.upTo(1) == 1},
		"string": {Values: []string{"true"}, JSON: `"true"`},
		"tree":   {JSON: `{"a":["b",1,true]}`},
		"list":   {Values: []string{d.text()}},
	}}[d.upTo(2)]
	return cell
}

func (d drawer) specimen() *Specimen {
	s := &Specimen{ID: d.word(), Description: d.text(), RunKind: d.text(), Policy: d.policy(), Runner: d.runner(), Fixtures: &runnerv1.Fixtures{Dirs: d.texts()}}
	for i, name := range d.texts() {
		f := s.Fixtures
		f.Files = append(f.Files, &runnerv1.FileFixture{Path: name, Content: []byte(d.text()), Mode: maybe(d, uint32(d.upTo(0o7777)))})
		f.Symlinks = append(f.Symlinks, &runnerv1.SymlinkFixture{Path: name, Target: d.text()})
		f.Listeners = append(f.Listeners, &runnerv1.ListenerFixture{Name: fmt.Sprint(i), Network: "unix", Path: d.text()},
			&runnerv1.ListenerFixture{Name: fmt.Sprint("web", i), Network: "tcp"})
		f.Hosts = append(f.Hosts, &runnerv1.HostFixture{Name: fmt.Sprintf("API%d.example.org", i), Listener: fmt.Sprint("web", i)})
		s.Ports = append(s.Ports, Port{Expect: maybe(d, d.portExpectation()), Port: &runnerv1.Port{Kind: d.word(), Phase: d.text(), Label: d.text(), Path: d.text(), Symbol: d.text(), Keys: d.texts(),
			Expected: d.pairs(), SleepMs: maybe(d, uint64(d.upTo(9))), SizeBytes: uint64(d.upTo(9)), RevealValues: d.upTo(1) == 1}})
		if name != "" {
			s.Matrix = append(s.Matrix, Cell{Cell: d.cell(name), Runner: maybe(d, d.runner())})
			s.Ports[i].ExpectIn = map[string]*PortExpectation{name: new(d.portExpectation())}
		}
	}
	for i := range d.upTo(3) {
		step := Step{Step: &runnerv1.Step{Id: fmt.Sprintf("%sstep-%d", d.text(), i+1), Attempt: d.attempt()}, Expect: maybe(d, d.expectation())}
		step.Step.Query = []*runnerv1.Query{nil, {Operation: d.word(), FilterKind: "none", FilterValue: d.text()}, {Operation: "a", FilterKind: "path", FilterValue: d.word()}}[d.upTo(2)]
		step.ExpectIn = map[string]*Expectation{}
		for _, cell := range s.Matrix[:d.upTo(len(s.Matrix))] {
			step.ExpectIn[cell.Name] = new(d.expectation())
		}
		s.Steps = append(s.Steps, step)
	}
	return s
}

// meaning compares what was written, and not where.
var meaning = cmp.Options{
	protocmp.Transform(), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Specimen{}, "Path"), cmpopts.IgnoreFields(Step{}, "Line"),
	cmpopts.IgnoreFields(Port{}, "Line"), cmpopts.IgnoreFields(sbpl.Source{}, "Name"),
	cmpopts.IgnoreFields(pledge.Spec{}, "File", "Line"), cmpopts.IgnoreFields(pledge.Path{}, "Line"),
	protocmp.IgnoreFields(&runnerv1.Source{}, "name"), protocmp.IgnoreFields(&runnerv1.Pledge{}, "file", "line"), protocmp.IgnoreFields(&runnerv1.Unveil{}, "line"),
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawer{t}
		want := d.specimen()
		layout := Layout{Header: append(d.texts(), "\xff"), Sections: map[string][]string{"runner": d.texts(), "fixtures": d.texts(), "probe_plan": d.texts()},
			Steps: map[int][]string{0: d.texts(), 1: d.texts()}}
		for name, write := range map[string]func() ([]byte, error){
			"s.yaml": func() ([]byte, error) { return want.YAML(layout) },
			"s.json": func() ([]byte, error) { return want.JSON() },
		} {
			written, err := write()
			if err != nil {
				t.Fatal(err)
			}
			got, err := Parse(name, written, "")
			if err != nil {
				t.Fatalf("%v\n%s", err, written)
			}
			if diff := cmp.Diff(want, got, meaning); diff != "" {
				t.Fatalf("%s\n%s", diff, written)
			}
		}
	})
}

func TestYAMLIsInTheShortForm(t *testing.T) {
	const want = `# A header on one line
policy:
  format: sbpl
  file: p.sb
  params:
    DIR: ${WORK}/a
# What the steps need
fixtures:
  files:
    ${WORK}/a: x
probe_plan:
  # Rule 1
  - open_read: ${WORK}/a
    expect: allow
  - step_id: last
    fork:
  - sandbox_check: {operation: signal}
`
	dir := t.TempDir()
	write(t, filepath.Join(dir, "p.sb"), "(version 1)")
	s, err := Parse("s", []byte(want), dir)
	if err != nil {
		t.Fatal(err)
	}
	s.ID = ""
	got, err := s.YAML(Layout{PolicyFiles: []string{"p.sb"}, Header: []string{"A header\non one line"},
		Sections: map[string][]string{"fixtures": {"What the steps need"}}, Steps: map[int][]string{0: {"Rule 1"}}})
	if err != nil {
		t.Fatal(err)
	}
	same(t, want, string(got))
}

func TestWhatCannotBeReadBackIsRefused(t *testing.T) {
	for want, s := range map[string]*Specimen{
		`"\xff" is not valid UTF-8`: {Description: "\xff"},
		`"\xfe" is not valid UTF-8`: {Policy: &runnerv1.Policy{Params: map[string]string{"\xfe": "a"}}},
		`"a" is given twice`:        {Fixtures: &runnerv1.Fixtures{Files: []*runnerv1.FileFixture{{Path: "a"}, {Path: "a"}}}},
		"names of its files":        {Policy: &runnerv1.Policy{Sources: []*runnerv1.Source{{}, {}}}},
	} {
		_, yamlErr := s.YAML(Layout{})
		_, jsonErr := s.JSON()
		if !strings.Contains(fmt.Sprint(yamlErr), want) || !strings.Contains(fmt.Sprint(jsonErr), want) {
			t.Errorf("got %v and %v, want %s", yamlErr, jsonErr, want)
		}
	}
	if _, err := PledgeYAML(pledge.Spec{Unveil: []pledge.Path{{Name: "/\xff"}}}); err == nil {
		t.Error("wrote a path that is not UTF-8")
	}
}

func TestPledgeFiles(t *testing.T) {
	first, err := PledgeYAML(pledge.Spec{Promises: new("stdio"), Unveil: []pledge.Path{{Name: "/secret"}}}, "Learned")
	if err != nil {
		t.Fatal(err)
	}
	same(t, "# Learned\nformat: pledge\npromises: stdio\nunveil:\n  - {path: /secret, permissions: ''}\n", string(first))

	edited := strings.Replace(string(first), "stdio", "stdio # mine", 1)
	second, err := AmendPledgeYAML([]byte(edited), pledge.Spec{Promises: new("stdio rpath"), ExecPromises: new(""), Unveil: []pledge.Path{{Name: "${HOME}/a", Letters: "r"}}})
	if err != nil {
		t.Fatal(err)
	}
	same(t, `# Learned
format: pledge
promises: stdio rpath # mine
unveil:
  - {path: /secret, permissions: ''}
  - {path: '${HOME}/a', permissions: r}
execpromises: ''
`, string(second))

	// A list of its own would take the place of the merged one, which hides a path.
	if _, err := AmendPledgeYAML([]byte("<<: {unveil: [{path: /a, permissions: ''}]}"), pledge.Spec{Unveil: []pledge.Path{{Name: "/", Letters: "r"}}}); err == nil {
		t.Error("replaced a merged list")
	}
	// Changing the promises would change the execpromises too.
	if _, err := AmendPledgeYAML([]byte("promises: &p stdio\nexecpromises: *p"), pledge.Spec{Promises: new("stdio rpath")}); err == nil {
		t.Error("changed a value that an alias shares")
	}
}

func TestALargeSpecimenIsWrittenSoThatItOpens(t *testing.T) {
	want := mustParse(t, "s", jsonPlan(2*yamlSteps))
	written, err := want.YAML(Layout{})
	if err != nil {
		t.Fatal(err)
	}
	same(t, len(want.Steps), len(mustParse(t, "s.yaml", string(written)).Steps))

	long := pledge.Spec{Unveil: []pledge.Path{{Name: strings.Repeat("a", document.MaxYAMLBytes)}}}
	if _, err := AmendPledgeYAML([]byte("format: pledge"), long); !strings.Contains(fmt.Sprint(err), "192 KiB") {
		t.Errorf("got %v, want the limit", err)
	}
}
