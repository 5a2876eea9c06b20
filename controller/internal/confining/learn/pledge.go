package learn

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/specimens"
)

const advice = "Learned from what a program did. Read it before you rely on it."

// Pledge writes promises and unveils that allow the run, added to old if that is
// not empty. Its comments and its hidden paths are kept.
func (r *Run) Pledge(name string, old []byte, places Places) (text []byte, err error) {
	if len(old) == 0 {
		least := pledge.Spec{Promises: new("stdio"), Unveil: []pledge.Path{{Name: "/dev/null", Letters: "rw"}}}
		if old, err = specimens.PledgeYAML(least, advice); err != nil {
			return nil, err
		}
	}
	spec, err := readPledge(name, old)
	if err != nil {
		return nil, err
	}
	held, err := pledge.Parse(*spec.Promises)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if r.unpromisable {
		r.note(`it made a call that no promise allows; promise "error" to have that fail and not kill`)
	}
	changes := pledge.Spec{Promises: new((held | r.promises).String())}
	had := map[string]string{}
	for _, u := range spec.Unveil {
		had[places.fromWritten(u.Name)] = u.Letters
	}
	f, err := r.folding(places)
	if err != nil {
		return nil, err
	}
	wanted := f.unveils()
	var trees []grant
	for _, target := range slices.Sorted(maps.Keys(wanted)) {
		// Only the nearest unveil counts, so it needs the letters of those above it.
		letters, nearest, hidden := "", "", false
		for _, step := range pathsDownTo(target) {
			if given, ok := had[step]; ok {
				nearest, hidden = given, given == ""
			}
			letters += wanted[step]
		}
		letters = union(letters + nearest)
		written := places.asWritten(target)
		if isDirectory(target) || strings.HasPrefix(written, "./.") {
			// Started in the home directory, "." would open all of it, and a hidden name a setting.
			written = places.without("CWD").asWritten(target)
		}
		switch {
		case hidden:
			r.note("left out %q, which the policy hides", target)
		case letters == union(nearest):
		case !utf8.ValidString(written):
			r.note("left out %q, as YAML cannot hold a name that is not UTF-8; unveil a directory above it", target)
		default:
			had[target] = letters
			changes.Unveil = append(changes.Unveil, pledge.Path{Name: written, Letters: letters})
			if isDirectory(target) {
				changes.Unveil, trees = append(changes.Unveil, f.hideSecrets(target, had)...), append(trees, tree(target))
			}
		}
	}
	text, err = specimens.AmendPledgeYAML(old, changes)
	for _, warning := range f.announce("use", trees, f.usedOrHidden(had)) {
		text = fmt.Appendf(text, "# %s\n", syntax.Printable(warning))
	}
	return text, err
}

func isDirectory(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

// mostHidden bounds the unveils that are added to hide the secrets in one directory.
const mostHidden = 20

func (f *folding) usedOrHidden(had map[string]string) func(string) bool {
	return func(name string) bool {
		letters, given := had[name]
		return given && letters == "" || f.needs(reading)(name) || f.needs(writing)(name)
	}
}

// hideSecrets returns the unveils that hide the unused secrets in a directory, and adds them to had.
func (f *folding) hideSecrets(dir string, had map[string]string) (hides []pledge.Path) {
	for file := range f.unused(tree(dir), f.usedOrHidden(had)) {
		// The names in a temporary directory are other programs', and random.
		if file.secret && !f.isTemporary(dir) && len(f.touched[file.path]) == 0 && len(hides) < mostHidden && utf8.ValidString(file.path) {
			had[file.path] = ""
			hides = append(hides, pledge.Path{Name: f.without("CWD").asWritten(file.path)})
		}
	}
	return hides
}

// readPledge takes only a file that restricts both calls and paths, as adding the
// first promise or unveil would take away the rest.
func readPledge(name string, text []byte) (*pledge.Spec, error) {
	written, err := load.Parse(sbpl.Source{Name: name, Text: text})
	if err != nil {
		return nil, err
	}
	isSpecimen, err := document.Decode(name, text, "", func(_ *document.Decoder, root *document.Node) bool { return root.Get("policy") != nil })
	if spec := written.Pledge; err != nil || isSpecimen || spec == nil || spec.Promises == nil || len(spec.Unveil) == 0 {
		return nil, fmt.Errorf("%s is not a policy with promises and unveil", name)
	}
	return written.Pledge, nil
}

// union returns each of unveil's letters once, in the usual order.
func union(letters string) string {
	return strings.Map(func(letter rune) rune {
		if strings.ContainsRune(letters, letter) {
			return letter
		}
		return -1
	}, "rwxc")
}

// unveils returns the letters that the run needs on each path.
func (f *folding) unveils() map[string]string {
	r, places, made := f.run, f.Places, f.made
	wanted := map[string]string{}
	var lookedAt []string
	var named []access
	for _, a := range r.accesses {
		switch p := purposeOf(a); {
		case a.subject.Socket != nil && made[a.subject.Path] && path.IsAbs(a.subject.Path):
			named = append(named, access{"file-write-create", a.subject})
		case a.subject.Socket != nil && path.IsAbs(a.subject.Path):
			wanted[a.subject.Path] += "w"
		case !a.isNumbered():
			named = append(named, a)
		case p != nil && (p != looking || a.subject.Own):
			// Unveil cannot tell the program's own from the rest.
			wanted[a.numberedIn()] += p.letters
		}
	}
	grantsFor := f.fold(named)
	for _, p := range purposes {
		for _, g := range grantsFor[p] {
			target := g.path
			if g.shape != "" {
				target = g.dir()
			}
			target = r.existingTarget(target, g.match == policy.Subpath, made, places)
			// Unveil has no way to name a directory without all that is below it.
			info, err := os.Lstat(target)
			onlyLookedAt := p == looking && g.match == policy.Literal && (err != nil || !info.Mode().IsRegular())
			isTree := err == nil && info.IsDir()
			switch {
			case policy.Within(target, host.OwnProcess):
				// Its links would be followed, and its threads and descriptors come and go.
				wanted[host.OwnProcess] += p.letters
			case onlyLookedAt:
				isToolchain := r.runsFrom(target) && !policy.Within(places["CWD"], target)
				if isTree && isToolchain && places.mayWiden(target) {
					wanted[target] += p.letters
				} else if isTree {
					lookedAt = append(lookedAt, target)
				}
			case p == looking && !isTree && f.isUnreadSecret(target):
				r.note("left out %q, which it only looked at, as unveil would let it be read", target)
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

func (f *folding) isUnreadSecret(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && !f.needs(writing)(name) && (shutsOthersOut(info) || f.isSecretByName(name))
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

// asWritten spells a path from the working directory or ${HOME}, if it is in one.
func (p Places) asWritten(name string) string {
	if param, rest := p.split(name); param == "CWD" {
		return "." + format.Escape(rest)
	} else if p["HOME"] != "/" && policy.Within(name, p["HOME"]) {
		return "${HOME}" + format.Escape(name[len(p["HOME"]):])
	}
	return format.Escape(name)
}

// fromWritten is the reverse of asWritten.
func (p Places) fromWritten(name string) string {
	env := format.Environment{Work: "${WORK}", Params: p}
	if name = env.Expand(name); path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p["CWD"], name)
}
