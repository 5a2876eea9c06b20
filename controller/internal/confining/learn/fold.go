package learn

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// foldAt is how many of a directory's entries must be used for it to be granted whole.
const foldAt = 3

// A purpose is a group of operations on paths that are granted together.
type purpose struct {
	title string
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
	running  = &purpose{"Programs that it runs", "process-exec*", "rx", []string{"process-exec"}, policy.Exec, false}
	looking  = &purpose{"Files that it only looks at", "file-read-metadata", "r", []string{"file-read-metadata", "file-test-existence"}, policy.Stat, true}
	reading  = &purpose{"Files that it reads", "file-read*", "r", []string{"file-read"}, policy.Read, true}
	updating = &purpose{"Files that it writes in place", "file-write-data", "w", []string{"file-write-data"}, policy.Write, false}
	writing  = &purpose{"Files that it makes, changes or removes", "file-write*", "wc", []string{"file-write"}, policy.Create, true}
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

// A grant is a path, a tree or the start of a temporary name.
type grant struct {
	match policy.Match
	path  string
}

// randomName matches the files in a directory whose whole name is eight random
// characters. Python makes such a file to test that a temporary directory is writable.
const randomName = policy.Subpath + 1

func isRandomName(name string) bool {
	base := path.Base(name)
	return len(base) == 8 && strings.Trim(base, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

func (g grant) covers(name string) bool {
	switch g.match {
	case randomName:
		return path.Dir(name)+"/" == g.path && isRandomName(name)
	case policy.Subpath:
		return policy.Within(name, g.path)
	case policy.Prefix:
		return strings.HasPrefix(name, g.path)
	}
	return name == g.path
}

func covered(grants []grant, name string) bool {
	return slices.ContainsFunc(grants, func(g grant) bool { return g.covers(name) })
}

// A folding turns the paths that a run used into a few grants.
type folding struct {
	Places
	run  *Run
	made map[string]bool
	// limits has the denials of a profile that is merged into, or is nil. No grant may widen over one.
	limits *policy.Policy
	// wide caches mayWiden, which walks the directory.
	wide map[string]bool
}

func (r *Run) fold(accesses []access, places Places, limits *policy.Policy) map[*purpose][]grant {
	f := folding{places, r, r.made(), limits, map[string]bool{}}
	paths := map[*purpose][]string{}
	for _, a := range accesses {
		paths[purposeOf(a)] = append(paths[purposeOf(a)], a.subject.Path)
	}
	grants := map[*purpose][]grant{}
	// A path that may be read may be looked at too, and one that may be made may be written.
	for _, step := range []struct{ p, implied *purpose }{{running, nil}, {reading, nil}, {looking, reading}, {writing, nil}, {updating, writing}} {
		left := slices.DeleteFunc(paths[step.p], func(name string) bool { return covered(grants[step.implied], name) })
		slices.Sort(left)
		grants[step.p] = f.grants(step.p, slices.Compact(left))
	}
	return grants
}

func (f *folding) mayGrantWhole(p *purpose, dir string) bool {
	if _, known := f.wide[dir]; !known {
		f.wide[dir] = f.mayWiden(dir)
	}
	return f.wide[dir] && f.nothingDeniedBelow(p, dir)
}

func (f *folding) nothingDeniedBelow(p *purpose, dir string) bool {
	return f.limits == nil || f.limits.CoversBelow(p.action, dir) == policy.Always
}

// pathsDownTo lists a path and the directories above it, outermost first, but for the root.
func pathsDownTo(name string) (names []string) {
	for ; len(name) > 1; name = path.Dir(name) {
		names = append(names, name)
	}
	slices.Reverse(names)
	return names
}

func (f *folding) grants(p *purpose, paths []string) (grants []grant) {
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
	var candidates []grant
	for _, name := range paths {
		candidates = append(candidates, f.grantFor(p, name, used))
	}
	// A wider grant sorts before all that it covers.
	slices.SortFunc(candidates, func(a, b grant) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(b.match, a.match)) })
	for _, g := range slices.Compact(candidates) {
		if !covered(grants, g.path) {
			grants = append(grants, g)
		}
	}
	return grants
}

// grantFor returns the widest grant that a path earns, trying its outermost directory first.
func (f *folding) grantFor(p *purpose, name string, used map[string]int) grant {
	for _, step := range pathsDownTo(name) {
		dir := path.Dir(step)
		isScratchFile := f.made[step] && used[step] == 0 && f.isTemporary(dir)
		switch {
		case f.made[step] && p == running:
			// Landlock's rules are set before the program starts, so they can name only what exists then.
			if f.mayWidenOrIsTemporary(dir) && f.nothingDeniedBelow(p, dir) {
				f.run.note("it runs a program that it made, so every program under %q may run", dir)
				return grant{policy.Subpath, dir}
			}
			f.run.note("it runs %q, which it made; Linux allows that only in a directory that can be granted whole", name)
			return grant{policy.Literal, name}
		case step == "/proc/self/task":
			return grant{policy.Subpath, step}
		case isScratchFile && isRandomName(step) && isGone(step) && f.nothingDeniedBelow(p, dir):
			return grant{randomName, dir + "/"}
		case f.made[step] && f.nothingDeniedBelow(p, step):
			if stem := f.stem(step); stem != "" && f.nothingDeniedBelow(p, dir) {
				return grant{policy.Prefix, stem}
			} else if used[step] > 0 && f.mayGrantWhole(p, step) {
				return grant{policy.Subpath, step}
			}
		}
		// A directory above the working directory is not folded, as it holds other projects.
		isAbove := step != f.Places["CWD"] && policy.Within(f.Places["CWD"], step)
		if p.folds && used[step] >= foldAt && !isAbove && f.mayGrantWhole(p, step) {
			return grant{policy.Subpath, step}
		}
	}
	return grant{policy.Literal, name}
}

func isGone(name string) bool {
	_, err := os.Lstat(name)
	return err != nil
}

// stem returns a temporary name's path without its random part, or "".
func (f *folding) stem(name string) string {
	dir, base := path.Split(name)
	gone, inTemporary := isGone(name), f.isTemporary(path.Dir(name))
	if !gone && !inTemporary {
		return ""
	}
	// The names of mktemp(1), Python, Go, a process id, and mkstemp(3).
	parts := regexp.MustCompile(`^(?:(tmp\.)\w{10}|(.*tmp)\w{8}|(.*?\D)\d{7,}|(.*[-._])\d+|(.+?)[[:alnum:]]{6})(?:\.\w{1,5})*$`).FindStringSubmatch(base)
	if parts == nil {
		return ""
	}
	stem := strings.Join(parts[1:], "")
	looksRandom := strings.ContainsFunc(base[len(stem):], func(c rune) bool { return c >= '0' && c <= '9' || c >= 'A' && c <= 'Z' })
	surelyTemporary := gone && inTemporary
	if f.exposes(dir+stem) || stem == "." || !looksRandom && !surelyTemporary {
		return ""
	}
	return dir + stem
}
