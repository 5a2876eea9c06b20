package learn

import (
	"maps"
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
	title, operation, letters string
	// takes are the starts of the operations that belong here. The first purpose to take one has it.
	takes  []string
	action policy.Action
	folds  bool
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
		if a.subject.Path != "" && slices.ContainsFunc(p.takes, func(start string) bool { return strings.HasPrefix(string(a.operation), start) }) {
			return p
		}
	}
	return nil
}

// A grant is a path, a tree or the start of a temporary name.
type grant struct {
	match policy.Match
	path  string
}

// nameless matches the files in a directory that are named by eight random
// characters alone, as the one with which Python tests a temporary directory is.
const nameless = policy.Subpath + 1

func isNameless(name string) bool {
	base := path.Base(name)
	return len(base) == 8 && strings.Trim(base, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

func (g grant) covers(name string) bool {
	if g.match == nameless {
		return path.Dir(name)+"/" == g.path && isNameless(name)
	}
	return g.path == name || g.match == policy.Subpath && policy.Within(name, g.path) || g.match == policy.Prefix && strings.HasPrefix(name, g.path)
}

func covered(grants []grant, name string) bool {
	return slices.ContainsFunc(grants, func(g grant) bool { return g.covers(name) })
}

type folder struct {
	Places
	run  *Run
	made map[string]bool
	// limits has a person's own denials, which no directory is widened over. It may be nil.
	limits *policy.Policy
	wide   map[string]bool
}

func (r *Run) fold(accesses []access, places Places, limits *policy.Policy) map[*purpose][]grant {
	f := folder{places, r, r.made(), limits, map[string]bool{}}
	paths := map[*purpose][]string{}
	for _, a := range accesses {
		paths[purposeOf(a)] = append(paths[purposeOf(a)], a.subject.Path)
	}
	grants := map[*purpose][]grant{}
	for _, step := range []struct{ p, implied *purpose }{{running, nil}, {reading, nil}, {looking, reading}, {writing, nil}, {updating, writing}} {
		left := slices.DeleteFunc(paths[step.p], func(name string) bool { return covered(grants[step.implied], name) })
		slices.Sort(left)
		grants[step.p] = f.grants(step.p, slices.Compact(left))
	}
	return grants
}

func (f *folder) widens(p *purpose, dir string) bool {
	if _, known := f.wide[dir]; !known {
		f.wide[dir] = f.mayWiden(dir)
	}
	return f.wide[dir] && f.unlimited(p, dir)
}

func (f *folder) unlimited(p *purpose, dir string) bool {
	return f.limits == nil || f.limits.CoversBelow(p.action, dir) == policy.Always
}

// lineage lists a path and the directories above it, outermost first, but for the root.
func lineage(name string) (names []string) {
	for ; len(name) > 1; name = path.Dir(name) {
		names = append(names, name)
	}
	slices.Reverse(names)
	return names
}

func (f *folder) grants(p *purpose, paths []string) (grants []grant) {
	used, seen := map[string]int{}, map[string]bool{}
	for _, name := range paths {
		for _, step := range lineage(name) {
			if !seen[step] {
				seen[step] = true
				used[path.Dir(step)]++
			}
		}
	}
	set := map[grant]bool{}
	for _, name := range paths {
		set[f.grantFor(p, name, used)] = true
	}
	// A wider grant sorts before all that it covers.
	for _, g := range slices.SortedFunc(maps.Keys(set), func(a, b grant) int {
		if a.path == b.path {
			return int(b.match) - int(a.match)
		}
		return strings.Compare(a.path, b.path)
	}) {
		if !covered(grants, g.path) {
			grants = append(grants, g)
		}
	}
	return grants
}

func (f *folder) grantFor(p *purpose, name string, used map[string]int) grant {
	for _, step := range lineage(name) {
		dir := path.Dir(step)
		switch {
		case f.made[step] && p == running:
			// Landlock is told at the start, and only of what exists then.
			if f.widens(p, dir) || f.isTemporary(dir) && !f.exposes(dir+"/") && f.unlimited(p, dir) {
				f.run.note("it runs a program that it made, so every program under %q may run", dir)
				return grant{policy.Subpath, dir}
			}
			f.run.note("it runs %q, which it made; Linux allows that only in a directory that can be granted whole", name)
			return grant{policy.Literal, name}
		case step == "/proc/self/task":
			return grant{policy.Subpath, step}
		case f.made[step] && used[step] == 0 && isNameless(step) && f.isTemporary(dir) && isGone(step) && f.unlimited(p, dir):
			return grant{nameless, dir + "/"}
		case f.made[step] && f.unlimited(p, step):
			if stem := f.stem(step); stem != "" && f.unlimited(p, dir) {
				return grant{policy.Prefix, stem}
			} else if used[step] > 0 && f.widens(p, step) {
				return grant{policy.Subpath, step}
			}
		}
		// What is above the working directory holds other projects.
		isAbove := step != f.Places["CWD"] && policy.Within(f.Places["CWD"], step)
		if p.folds && used[step] >= foldAt && !isAbove && f.widens(p, step) {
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
func (f *folder) stem(name string) string {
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
	if f.exposes(dir+stem) || stem == "." || !looksRandom && (!gone || !inTemporary) {
		return ""
	}
	return dir + stem
}
