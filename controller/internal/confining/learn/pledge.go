package learn

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/sandwitness/sandwitness/controller/internal/variables"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

const emptyPledge = `# Learned from what a program did. Read it before you rely on it.
format: pledge
promises: stdio
unveil:
  - {path: /dev/null, permissions: rw}
`

type unveiled struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// Pledge writes promises and unveils that allow the run, added to old if that is
// not empty. Its comments and its hidden paths are kept.
func (r *Run) Pledge(name string, old []byte, places Places) ([]byte, error) {
	if len(old) == 0 {
		old = []byte(emptyPledge)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(old, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(document.Content) != 1 || field(document.Content[0], "promises") == nil || field(document.Content[0], "unveil") == nil {
		return nil, fmt.Errorf("%s is not a policy with promises and unveil", name)
	}
	promises, list := field(document.Content[0], "promises"), field(document.Content[0], "unveil")
	held, err := pledge.Parse(promises.Value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	promises.Value = (held | r.promises).String()
	if r.unpromisable {
		r.note(`it made a call that no promise allows; promise "error" to have that fail and not kill`)
	}
	var entries []unveiled
	if err := list.Decode(&entries); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	had := map[string]string{}
	for _, entry := range entries {
		had[places.expand(entry.Path)] = entry.Permissions
	}
	wanted := r.unveils(places)
	for _, target := range slices.Sorted(maps.Keys(wanted)) {
		// Only the nearest unveil counts, so it needs the letters of those above it.
		letters, nearest, hidden := "", "", false
		for _, step := range pathsDownTo(target) {
			if given, ok := had[step]; ok {
				nearest, hidden = given, given == ""
			}
			letters += wanted[step]
		}
		if letters = union(letters + nearest); hidden {
			r.note("left out %q, which the policy hides", target)
		} else if letters != union(nearest) {
			if !utf8.ValidString(places.contract(target)) {
				r.note("left out %q, as YAML cannot hold a name that is not UTF-8; unveil a directory above it", target)
				continue
			}
			had[target] = letters
			entry := &yaml.Node{}
			if err := entry.Encode(unveiled{places.contract(target), letters}); err != nil {
				return nil, err
			}
			entry.Style = yaml.FlowStyle
			list.Content = append(list.Content, entry)
		}
	}
	r.ExecFlags = []string{"--promises", promises.Value}
	for _, target := range slices.Sorted(maps.Keys(had)) {
		r.ExecFlags = append(r.ExecFlags, "--unveil", had[target]+":"+target)
	}
	return yaml.Marshal(&document)
}

func union(letters string) string {
	return strings.Map(func(letter rune) rune {
		if strings.ContainsRune(letters, letter) {
			return letter
		}
		return -1
	}, "rwxc")
}

func (r *Run) unveils(places Places) map[string]string {
	wanted, made := map[string]string{}, r.made()
	var lookedAt []string
	for _, a := range r.accesses {
		if a.subject.Socket != nil && path.IsAbs(a.subject.Path) {
			wanted[a.subject.Path] += "w"
		}
	}
	for p, grants := range r.fold(r.accesses, places, nil) {
		for _, g := range grants {
			target := g.path
			if g.match == policy.Prefix || g.match == randomName {
				target = path.Dir(target + "x")
			}
			target = r.existingTarget(target, g.match == policy.Subpath, made, places)
			// Unveil has no way to name a directory without all that is below it.
			info, err := os.Lstat(target)
			isTree := err == nil && info.IsDir()
			switch {
			case policy.Within(target, host.OwnProcess):
				// Its links would be followed, and its threads and descriptors come and go.
				wanted[host.OwnProcess] += p.letters
			case p == looking && g.match == policy.Literal && (err != nil || !info.Mode().IsRegular()):
				if isTree && r.runsFrom(target) && places.mayWiden(target) && !policy.Within(places["CWD"], target) {
					wanted[target] += p.letters
				} else if isTree {
					lookedAt = append(lookedAt, target)
				}
			case !isTree || places.mayWidenOrIsTemporary(target):
				wanted[target] += p.letters
			default:
				r.note("left out %q, as unveiling it would show all that is below it", target)
			}
		}
	}
	lookedAt = slices.DeleteFunc(lookedAt, func(dir string) bool {
		return slices.ContainsFunc(pathsDownTo(dir), func(above string) bool { return wanted[above] != "" })
	})
	if len(lookedAt) > 0 {
		r.note("it looks at directories that stay hidden, as unveil would show all below them: %q\nif it fails for that, as git does, learn SBPL instead", lookedAt)
	}
	return wanted
}

// runsFrom reports whether a program that ran lies below dir. A toolchain finds
// itself by looking at such directories.
func (r *Run) runsFrom(dir string) bool {
	return slices.ContainsFunc(r.accesses, func(a access) bool { return purposeOf(a) == running && policy.Within(a.subject.Path, dir) })
}

// existingTarget returns what to unveil for a target in a directory that the program made.
// Unveil holds a path that is absent as one name, and shows nothing below it.
func (r *Run) existingTarget(target string, isTree bool, made map[string]bool, places Places) string {
	for _, dir := range pathsDownTo(target) {
		if !made[dir] || dir == target && !isTree {
			continue
		}
		if above := path.Dir(dir); places.mayWidenOrIsTemporary(above) {
			r.note("it makes the directory %q, and unveil takes only one that exists, so all of %q is unveiled", dir, above)
			return above
		}
		r.note("it makes the directory %q, which must exist before a confined run", dir)
		break
	}
	return target
}

func (p Places) contract(name string) string {
	if param, rest := p.split(name); param == "CWD" {
		return "." + variables.Escape(rest)
	} else if p["HOME"] != "/" && policy.Within(name, p["HOME"]) {
		return "${HOME}" + variables.Escape(name[len(p["HOME"]):])
	}
	return variables.Escape(name)
}

func (p Places) expand(name string) string {
	if name = variables.Expand(name, "${WORK}", p["HOME"]); path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p["CWD"], name)
}
