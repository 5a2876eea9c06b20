package learn

import (
	"os"
	"slices"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// pinned is how many of the files that were read a specimen tries.
const pinned = 12

// Specimen pins a learned profile, given by its path from the specimen: files
// that the run used stay allowed, and others denied. It works on fixtures, so
// running it touches none of the user's files.
func (r *Run) Specimen(profile string, places Places) ([]byte, error) {
	params := map[string]string{"HOME": "${WORK}/home", "CWD": "${WORK}/cwd", "TMPDIR": "${WORK}/tmp"}
	s := specimens.Specimen{Policy: &runnerv1.Policy{Params: params}, Fixtures: &runnerv1.Fixtures{}}
	// addStep tries a fixture if the path starts from a parameter, and else the file itself.
	addStep := func(action, param, rest, verdict string) {
		name := params[param] + format.Escape(rest)
		if param != "" && !slices.ContainsFunc(s.Fixtures.Files, func(f *runnerv1.FileFixture) bool { return f.Path == name }) {
			s.Fixtures.Files = append(s.Fixtures.Files, &runnerv1.FileFixture{Path: name, Content: []byte("x")})
		}
		step := &runnerv1.Step{Attempt: &runnerv1.Attempt{Action: action, Target: name}}
		s.Steps = append(s.Steps, specimens.Step{Step: step, Expect: &specimens.Expectation{Verdict: verdict}})
	}
	// The user's own files say more than the system's, and come last in a run.
	for _, a := range slices.Backward(r.accesses) {
		name, p := a.subject.Path, purposeOf(a)
		param, rest := places.split(name)
		switch {
		case len(s.Steps) == pinned || !isRegular(name):
		case !utf8.ValidString(rest) || places.namesUser(rest): // A specimen cannot name it.
		case p == updating && param != "":
			addStep("open_write", param, rest, "allow")
		case p == reading && !policy.Within(name, "/proc"):
			addStep("open_read", param, rest, "allow")
		}
	}
	for _, rest := range []string{"/.ssh/id_ed25519", "/.aws/credentials", "/unrelated"} {
		if !r.touches(places["HOME"] + pathsDownTo(rest)[0]) {
			addStep("open_read", "HOME", rest, "deny")
			addStep("open_write", "HOME", rest, "deny")
		}
	}
	return s.YAML(specimens.Layout{PolicyFiles: []string{profile}})
}

func isRegular(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
