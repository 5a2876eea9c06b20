package learn

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// foldAt is how many of a directory's entries must be used for it to be granted whole.
const foldAt = 3

// A purpose is a group of operations on paths that are granted together.
type purpose struct {
	// title heads the group in a profile, and verb names it in a note.
	title, verb string
	// operation grants the group in SBPL, and letters grant it in unveil.
	operation policy.Operation
	letters   string
	// prefixes select the group's operations. An operation belongs to the first purpose that matches.
	prefixes []string
	action   policy.Action
	// folds is set if using foldAt entries of a directory earns all of it.
	folds bool
}

var (
	running  = &purpose{"Programs that it runs", "run", "process-exec*", "rx", []string{"process-exec"}, policy.Exec, false}
	looking  = &purpose{"Files that it only looks at", "look at", "file-read-metadata", "r", []string{"file-read-metadata", "file-test-existence"}, policy.Stat, true}
	reading  = &purpose{"Files that it reads", "read", "file-read*", "r", []string{"file-read"}, policy.Read, true}
	updating = &purpose{"Files that it writes in place", "write", "file-write-data", "w", []string{"file-write-data"}, policy.Write, false}
	writing  = &purpose{"Files that it makes, changes or removes", "change", "file-write*", "wc", []string{"file-write"}, policy.Create, true}
	purposes = []*purpose{running, looking, reading, updating, writing}
)

func purposeOf(a access) *purpose {
	for _, p := range purposes {
		for _, prefix := range p.prefixes {
			if a.subject.Path != "" && strings.HasPrefix(string(a.operation), prefix) {
				return p
			}
		}
	}
	return nil
}

// A grant is a path, a tree, or the temporary names of one shape in a directory.
type grant struct {
	match policy.Match
	// path is the directory, with its final slash, if there is a shape.
	path  string
	shape shape
}

func literal(name string) grant { return grant{match: policy.Literal, path: name} }

func tree(dir string) grant { return grant{match: policy.Subpath, path: dir} }

func (g grant) isWide() bool { return g.match != policy.Literal }

// dir is the directory that holds what is granted.
func (g grant) dir() string { return path.Dir(g.path) }

func (g grant) covers(name string) bool {
	switch {
	case g.shape != "":
		rest, inside := strings.CutPrefix(name, g.path)
		return inside && g.shape.pattern().MatchString(rest)
	case g.match == policy.Subpath:
		return policy.Within(name, g.path)
	}
	return name == g.path
}

func covered(grants []grant, name string) bool {
	return slices.ContainsFunc(grants, func(g grant) bool { return g.covers(name) })
}

// A folding turns the paths that a run used into a few grants.
type folding struct {
	*survey
	run  *Run
	made map[string]bool
	// touched has each path with the purposes that it was used for.
	touched map[string][]*purpose
	// outranked has the denials of a profile that is merged into, or is nil.
	outranked *policy.Policy
	// guard is set while granting what it denies. Then nothing folds but what the program made.
	guard *policy.Policy
	// whole caches mayGrantWhole, which walks the directory.
	whole map[wholeGrant]bool
}

type wholeGrant struct {
	purpose *purpose
	dir     string
}

func (r *Run) folding(places Places) (*folding, error) {
	secrets, err := denials(string(importOf("secrets")+importOf("dotenv")), places)
	if err != nil {
		return nil, err
	}
	f := &folding{
		survey: &survey{places, secrets, map[string][]fs.FileInfo{}},
		run:    r, made: r.made(), touched: map[string][]*purpose{}, whole: map[wholeGrant]bool{},
	}
	for _, a := range r.accesses {
		f.touched[a.subject.Path] = appendNew(f.touched[a.subject.Path], purposeOf(a))
	}
	return f, nil
}

// needs tells the files that a grant for a purpose is meant for.
func (f *folding) needs(p *purpose) func(string) bool {
	return func(name string) bool {
		uses := f.touched[name]
		return f.made[name] || slices.Contains(uses, p) || p == looking && len(uses) > 0 ||
			p == writing && slices.Contains(uses, updating) || p == reading && slices.Contains(uses, running)
	}
}

func (f *folding) fold(accesses []access) map[*purpose][]grant {
	paths := map[*purpose][]string{}
	for _, a := range accesses {
		paths[purposeOf(a)] = append(paths[purposeOf(a)], a.subject.Path)
	}
	grants := map[*purpose][]grant{}
	// A path that may be read may be looked at too, and one that may be made may be written.
	for _, step := range []struct{ p, implied *purpose }{{running, nil}, {writing, nil}, {updating, writing}, {reading, nil}, {looking, reading}} {
		left := slices.DeleteFunc(paths[step.p], func(name string) bool { return covered(grants[step.implied], name) })
		slices.Sort(left)
		candidates := f.candidates(step.p, slices.Compact(left))
		if step.p == reading {
			candidates = append(candidates, f.madeTrees(paths[writing])...)
		}
		grants[step.p] = widest(candidates)
	}
	return grants
}

// madeTrees returns the directories that the program made and left. The next run finds them, and may read them.
func (f *folding) madeTrees(written []string) (trees []grant) {
	for _, name := range written {
		if g := f.narrowGrant(reading, name); g.match == policy.Subpath {
			if _, err := os.Lstat(g.path); err == nil {
				trees = appendNew(trees, g)
			}
		}
	}
	return trees
}

// mayGrantWhole refuses a directory with an unused secret in it, or a file that the run was
// denied, and one of the user's folders that the program has no claim to.
func (f *folding) mayGrantWhole(p *purpose, dir string) bool {
	key := wholeGrant{p, dir}
	if may, known := f.whole[key]; known {
		return may
	}
	f.whole[key] = false
	if !f.mayWiden(dir) || !f.nothingDeniedBelow(p.operation, dir) || f.run.wasDeniedIn(p, dir) {
		return false
	}
	hasClaim := f.made[dir] || f.isWorkplace(dir)
	for file := range f.unused(tree(dir), f.needs(p)) {
		if file.secret || file.private && !hasClaim {
			return false
		}
	}
	f.whole[key] = true
	return true
}

// wasDeniedIn reports whether granting a directory for a purpose would allow what the run was denied.
func (r *Run) wasDeniedIn(p *purpose, dir string) bool {
	return slices.ContainsFunc(r.denied, func(a access) bool {
		denied := purposeOf(a)
		granted := denied == p || p == reading && denied == looking || p == writing && denied == updating
		return granted && policy.Within(a.subject.Path, dir)
	})
}

// isWorkplace is true in the project, in a toolchain that ran, and in the home's caches and installed packages.
func (f *folding) isWorkplace(dir string) bool {
	if param, _ := f.split(dir); param == "CWD" || f.run.runsFrom(dir) {
		return true
	}
	rest, inHome := strings.CutPrefix(dir, f.Places["HOME"]+"/")
	top, _, _ := strings.Cut(rest, "/")
	return inHome && top != ".config" && (strings.HasPrefix(top, ".") || f.run.runsFrom(f.Places["HOME"]+"/"+top))
}

// pathsDownTo lists a path and the directories above it, outermost first, but for the root.
func pathsDownTo(name string) (names []string) {
	for ; len(name) > 1; name = path.Dir(name) {
		names = append(names, name)
	}
	slices.Reverse(names)
	return names
}

func (f *folding) candidates(p *purpose, paths []string) (grants []grant) {
	// used counts, for each directory, the entries that were used or that lead to one.
	used, seen := map[string]int{}, map[string]bool{}
	for _, name := range paths {
		for _, step := range pathsDownTo(name) {
			if !seen[step] {
				seen[step] = true
				used[path.Dir(step)]++
			}
		}
	}
	for _, name := range paths {
		grants = append(grants, f.grantFor(p, name, used))
	}
	return grants
}

// widest drops the grants that another covers.
func widest(candidates []grant) (grants []grant) {
	// A tree sorts before all that it covers, and so does the shape of one.
	slices.SortFunc(candidates, func(a, b grant) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(b.match, a.match), cmp.Compare(b.shape, a.shape))
	})
	for _, g := range slices.Compact(candidates) {
		asTree := grant{g.match, g.path, g.shape + "/"}
		if !covered(grants, g.path) && !slices.Contains(grants, asTree) {
			grants = append(grants, g)
		}
	}
	return grants
}

// narrowGrant is the grant for one path by itself.
func (f *folding) narrowGrant(p *purpose, name string) grant { return f.grantFor(p, name, nil) }

// grantFor returns the widest grant that a path earns, trying its outermost directory first.
func (f *folding) grantFor(p *purpose, name string, used map[string]int) grant {
	for _, step := range pathsDownTo(name) {
		isFilled := step != name || used[step] > 0
		switch {
		case f.made[step] && p == running:
			return f.grantToRun(name, path.Dir(step))
		case slices.Contains([]string{"/proc/self/task", "/proc/self/fd", "/proc/self/fdinfo"}, step) && isFilled:
			return tree(step)
		case f.made[step]:
			if g, ok := f.temporaryGrant(p, step, isFilled); ok {
				return g
			} else if isFilled && f.isShut(p, step) && f.mayGrantWhole(p, step) {
				return tree(step)
			}
		}
		// A directory above the working directory is not folded, as it holds other projects.
		isAbove := step != f.Places["CWD"] && policy.Within(f.Places["CWD"], step)
		if p.folds && f.guard == nil && used[step] >= foldAt && !isAbove && f.mayGrantWhole(p, step) {
			return tree(step)
		}
	}
	return literal(name)
}

// isShut keeps an exception to the guard within the directory that the guard denies.
func (f *folding) isShut(p *purpose, dir string) bool {
	return f.guard == nil || f.guard.Judge(p.action, &policy.Subject{Path: dir}).Verdict != policy.Allow
}

// grantToRun is for a program that the run made, below dir. Landlock's rules are set
// before the program starts, so they can name only what exists then.
func (f *folding) grantToRun(program, dir string) grant {
	if f.mayWidenOrIsTemporary(dir) && f.nothingDeniedBelow(running.operation, dir) {
		f.run.note("it runs a program that it made, so every program under %q may run", f.shown(dir))
		return tree(dir)
	}
	f.run.note("it runs %q, which it made; Linux allows that only in a directory that can be granted whole", program)
	return literal(program)
}

func (f *folding) temporaryGrant(p *purpose, name string, isFilled bool) (g grant, ok bool) {
	dir, base := path.Split(name)
	if g = (grant{policy.Prefix, dir, f.temporaryShape(name)}); g.shape == "" || f.isSecretByName(name) {
		return g, false
	}
	if isFilled {
		g.shape += "/"
	}
	if !f.nothingDeniedBelow(p.operation, g.dir()) {
		f.run.note("names like %q would undo one of the profile's denials, so only this run's is allowed", f.shownGrant(g))
		return g, false
	}
	isPlainWord := string(shapeOf(base, false)) == base
	if (g.shape.isVague() || isPlainWord) && !f.isTemporary(g.dir()) {
		for range f.unused(g, f.needs(p)) {
			f.run.note("names like %q would take in other files, so only this run's is allowed", f.shownGrant(g))
			return g, false
		}
	}
	return g, true
}
