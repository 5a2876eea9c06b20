package learn

import (
	"os"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/sandwitness/sandwitness/controller/internal/variables"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// pinned is how many of the files that were read a specimen tries.
const pinned = 12

type specimen struct {
	Policy struct {
		File   string            `yaml:"file"`
		Params map[string]string `yaml:"params"`
	} `yaml:"policy"`
	Fixtures struct {
		Files map[string]string `yaml:"files"`
	} `yaml:"fixtures"`
	Steps []step `yaml:"probe_plan"`
}

type step struct {
	Read   string `yaml:"open_read,omitempty"`
	Write  string `yaml:"open_write,omitempty"`
	Expect string `yaml:"expect"`
}

// Specimen pins a learned profile, given by its path from the specimen: files
// that the run used stay allowed, and others denied. It works on fixtures, so
// running it touches none of the user's files.
func (r *Run) Specimen(profile string, places Places) ([]byte, error) {
	var s specimen
	s.Policy.File = profile
	s.Policy.Params = map[string]string{"HOME": "${WORK}/home", "CWD": "${WORK}/cwd", "TMPDIR": "${WORK}/tmp"}
	s.Fixtures.Files = map[string]string{}
	fixture := func(param, rest string) string {
		name := s.Policy.Params[param] + variables.Escape(rest)
		s.Fixtures.Files[name] = "x"
		return name
	}
	// The user's own files say more than the system's, and come last in a run.
	for _, a := range slices.Backward(r.accesses) {
		name, p := a.subject.Path, purposeOf(a)
		param, rest := places.split(name)
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || len(s.Steps) == pinned || len(places.splitAtUser(rest)) > 1 {
			continue
		}
		switch {
		case !utf8.ValidString(rest): // A specimen cannot name it.
		case p == updating && param != "":
			s.Steps = append(s.Steps, step{Write: fixture(param, rest), Expect: "allow"})
		case p == reading && param != "":
			s.Steps = append(s.Steps, step{Read: fixture(param, rest), Expect: "allow"})
		case p == reading && !policy.Within(name, "/proc"):
			s.Steps = append(s.Steps, step{Read: variables.Escape(name), Expect: "allow"})
		}
	}
	for _, rest := range []string{"/.ssh/id_ed25519", "/.aws/credentials", "/unrelated"} {
		if !r.touches(places["HOME"] + pathsDownTo(rest)[0]) {
			name := fixture("HOME", rest)
			s.Steps = append(s.Steps, step{Read: name, Expect: "deny"}, step{Write: name, Expect: "deny"})
		}
	}
	return yaml.Marshal(s)
}
