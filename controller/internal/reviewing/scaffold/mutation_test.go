package scaffold_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/scaffold"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/specimens"
)

var (
	edits   = flag.Int("edits", 800, "how many edits of the corpus to judge with the model, or 0 for all")
	editsOS = flag.String("edits-os", "linux", "the system to judge those edits for")
	runs    = flag.Int("runs", 8, "how many edits of the corpus to judge with the command, or 0 for all")
)

// A profile is a copy of one of the corpus's. Its last file is the one to edit: each of
// those before it is the last file of another profile.
type profile struct {
	name, dir, text string
	files           []string
	params          map[string]string
}

// A mutant is a profile with one edit.
type mutant struct {
	*profile
	edit
}

func (m mutant) String() string {
	line := 1 + strings.Count(m.text[:m.at.start], "\n")
	return fmt.Sprintf("%s: %s:%d: %.70q to %.70q", m.kind, m.name, line, m.at.text, m.replacement)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fillTemplate does what the launchers of some profiles do first. Until then their rules match no file.
var fillTemplate = strings.NewReplacer(
	`"__SAFEHOUSE_REPLACE_ME_WITH_ABSOLUTE_HOME_DIR__`, `"/Users/me`,
	`"_HOME`, `"/Users/me`, `"_PROJECT_DIR`, `"/Users/me/project`, `"_TMPDIR`, `"/Users/me/tmp`,
)

// mutants returns a seeded sample of the edits of every profile, or with a size of 0 all of them.
func mutants(t *testing.T, size int) (all []mutant) {
	corpus, root := filepath.Join(testenv.Corpus(t), "sbpl"), testenv.Dir(t)
	rows := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(corpus, "MANIFEST.tsv"))))), "\n")
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		if cells[5] == "broken" {
			continue
		}
		p := &profile{name: cells[0], dir: must(os.MkdirTemp(root, ""))}
		if err := json.Unmarshal([]byte(cells[7]), &p.params); err != nil {
			t.Fatal(err)
		}
		for i, name := range append(strings.Fields(cells[6]), p.name) {
			p.files = append(p.files, filepath.Join(p.dir, fmt.Sprint(i, "-", path.Base(name))))
			p.text = fillTemplate.Replace(string(must(os.ReadFile(filepath.Join(corpus, name)))))
			p.save(t, p.text)
		}
		for _, e := range editsOf(p.text) {
			all = append(all, mutant{p, e})
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	size = min(cmp.Or(size, len(all)), len(all))
	t.Logf("trying %d of %d edits", size, len(all))
	return all[:size]
}

func (p *profile) save(t *testing.T, text string) {
	if err := os.WriteFile(p.files[len(p.files)-1], []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// A suite is what init wrote for a profile, read back.
type suite struct {
	*specimens.Specimen
	file     string
	document format.Document
	env      format.Environment
	original *format.Policy
}

func newSuite(t *testing.T, p *profile, system string) *suite {
	s := &suite{file: filepath.Join(p.dir, system+".yaml"), document: must(load.Read(p.files))}
	text := must(scaffold.Specimen(p.files, format.Environment{OS: system, Params: p.params}, p.dir))
	if err := os.WriteFile(s.file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	s.Specimen = must(specimens.Load(s.file))
	s.env = format.Environment{OS: system, Params: map[string]string{}, Lookup: s.lookup(system)}
	for name, value := range s.Policy.Params {
		s.env.Params[name] = variables.ExpandKnown(value)
	}
	s.original = must(load.Compile(s.document, s.env))
	if failed := s.firstFailure(s.original); failed != "" {
		t.Errorf("%s: %s fails on the unedited profile", p.name, failed)
	}
	return s
}

// variables are not those that init assumed, as a run's are not.
var variables = format.Variables{"WORK": "/elsewhere/run", "loopback": "127.0.0.1:40001", "loopback-udp": "127.0.0.1:40002"}

// lookup sees the system's files and the suite's fixtures.
func (s *suite) lookup(system string) policy.PathLookup {
	made := map[string]policy.Vnode{}
	add := func(name string, vnode policy.Vnode) {
		for name = variables.ExpandKnown(name); len(name) > 1; name, vnode = path.Dir(name), policy.Directory {
			made[name] = vnode
		}
	}
	add("${WORK}", policy.Directory)
	for _, dir := range s.Fixtures.GetDirs() {
		add(dir, policy.Directory)
	}
	for _, file := range s.Fixtures.GetFiles() {
		add(file.Path, policy.RegularFile)
	}
	for _, listener := range s.Fixtures.GetListeners() {
		add(listener.Path, policy.SocketFile)
	}
	return func(name string) (policy.Vnode, string, error) {
		if vnode := made[name]; vnode != 0 {
			return vnode, "", nil
		}
		if policy.Within(name, variables["WORK"]) {
			return 0, "", fs.ErrNotExist
		}
		return host.LookupFor(system)(name)
	}
}

// firstFailure judges the steps with the model, and names one that fails.
func (s *suite) firstFailure(p *format.Policy) string {
	for _, step := range s.Steps {
		query := step.Step.Query
		question := policy.Question{Operation: query.GetOperation(), Kind: query.GetFilterKind(), Target: query.GetFilterValue()}
		if attempt := step.Step.Attempt; attempt != nil {
			tried := probe.Find(attempt.Action)
			question = policy.Question{Operation: string(tried.Operation), Kind: tried.Filter, Target: attempt.Target}
		}
		question.Target = must(variables.Expand(question.Target))
		if must(p.Ask(question)).Verdict.String() != step.Expect.Verdict {
			return step.Step.Id
		}
	}
	return ""
}

// widened returns the mutant's policy, if it compiles and diff calls the edit new access.
// Diff tries every value of the parameters and entitlements that the suite leaves unset.
func (s *suite) widened(m mutant) (*format.Policy, *inspect.Change) {
	document := s.document
	document.Sources = slices.Clone(document.Sources)
	document.Sources[len(document.Sources)-1].Text = []byte(m.apply(m.text))
	edited, err := load.Compile(document, s.env)
	if err != nil {
		return nil, nil
	}
	difference, err := inspect.Diff(joined(s.document), joined(document), s.env, true)
	if difference == nil {
		panic(err)
	}
	for _, change := range difference.Changes {
		if change.NewAccess {
			return edited, &change
		}
	}
	return nil, nil
}

// joined makes one file of a profile's fragments, as diff takes no more.
func joined(document format.Document) (file sbpl.Source) {
	for _, source := range document.Sources {
		file = sbpl.Source{Name: source.Name, Text: slices.Concat(file.Text, source.Text, []byte("\n"))}
	}
	return file
}

type tally struct{ caught, all int }

func (n tally) String() string {
	return fmt.Sprintf("%d of %d (%.1f%%)", n.caught, n.all, 100*float64(n.caught)/float64(n.all))
}

// No step can catch some edits: those behind an extension or an unset parameter, and those
// to a path that leads through a link. They count as misses all the same.
func TestWideningFailsTheSuite(t *testing.T) {
	sample := mutants(t, *edits)
	const overall = "all edits"
	suites, tallies := map[*profile]*suite{}, map[string]tally{}
	for _, m := range sample {
		if suites[m.profile] == nil {
			suites[m.profile] = newSuite(t, m.profile, *editsOS)
		}
		edited, change := suites[m.profile].widened(m)
		if edited == nil {
			continue
		}
		caught := 1
		if suites[m.profile].firstFailure(edited) == "" {
			caught = 0
			t.Logf("missed %v, which allows %s %s %q %q", m, change.Operation, change.Kind, change.Example, change.Conditions)
		}
		for _, kind := range []string{m.kind, overall} {
			tallies[kind] = tally{tallies[kind].caught + caught, tallies[kind].all + 1}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(tallies)) {
		t.Logf("%-32s %v", kind, tallies[kind])
	}
	if n := tallies[overall]; n.all < len(sample)/2 || 100*n.caught < 95*n.all {
		t.Errorf("of %d edits, the suites caught %v that widen; want 95%%", len(sample), n)
	}
}

// The test above judges steps with the model. This one shows that the command comes to the same end.
func TestRunsAgreeWithTheModel(t *testing.T) {
	for system, flags := range map[string][]string{"linux": nil, "macos": {"--predict", "--os", "macos"}} {
		t.Run(system, func(t *testing.T) {
			if flags == nil && host.OS() != system {
				t.Skip("the attempts need Linux")
			}
			sample := mutants(t, *runs)
			suites, compared := map[*profile]*suite{}, 0
			for _, m := range sample {
				s := suites[m.profile]
				if s == nil {
					s = newSuite(t, m.profile, system)
					suites[m.profile] = s
					if passed, output := s.run(t, flags); !passed {
						t.Errorf("%s fails unedited:\n%s", m.name, output)
					}
				}
				if edited, _ := s.widened(m); edited != nil {
					m.save(t, m.apply(m.text))
					failure := s.firstFailure(edited)
					if passed, output := s.run(t, flags); passed != (failure == "") {
						t.Errorf("%v: by the model %s fails, but the run says:\n%s", m, cmp.Or(failure, "no step"), output)
					}
					m.save(t, m.text)
					compared++
				}
			}
			if t.Logf("compared %d edits of %d profiles", compared, len(suites)); compared == 0 {
				t.Error("no edit was compared")
			}
		})
	}
}

func (s *suite) run(t *testing.T, flags []string) (passed bool, output []byte) {
	args := slices.Concat([]string{"test", "--fail-on-skip", "--format", "text"}, flags, []string{s.file})
	output, err := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t), "sandwitness"), args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		t.Fatalf("%v\n%s", err, output)
	}
	return err == nil, output
}
