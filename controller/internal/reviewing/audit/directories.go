package audit

import (
	"path"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A directory is somewhere to put a name that a regex protects.
type directory struct {
	name string
	kind directoryKind
}

// A directoryKind is what a way can make use of in a directory.
type directoryKind struct {
	// mobility is its own, and above joins that of its ancestors.
	mobility, above uint8
	// allowed has a bit for each of stepActions that is allowed on a file inside.
	allowed uint16
	// within is set if such a file is in the region that a protection is cut from.
	within bool
}

// describe takes each of the paths for a directory.
func (p *planner) describe(names []string) (dirs []directory) {
	for _, name := range names {
		if !utf8.ValidString(name) {
			continue
		}
		kind := directoryKind{mobility: p.mobility(name)}
		for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
			kind.above |= p.mobility(dir)
		}
		for i, action := range stepActions() {
			if p.allows(action, path.Join(name, "file"), policy.RegularFile) {
				kind.allowed |= 1 << i
			}
		}
		dirs = append(dirs, directory{name, kind})
	}
	return dirs
}

// directoriesFor returns one directory of each kind, from those in which a regex can match.
func (p *planner) directoriesFor(regex *policy.Regex, within policy.Filter) (names []string) {
	seen := map[directoryKind]bool{}
	for _, dir := range p.directories {
		if !strings.HasPrefix(dir.name+"/", fixedDirectory(regex)+"/") {
			continue
		}
		dir.kind.within = p.model.Matches(within, &policy.Subject{Path: path.Join(dir.name, "file"), Vnode: policy.RegularFile})
		if !seen[dir.kind] {
			seen[dir.kind], names = true, append(names, dir.name)
		}
	}
	return names
}

// fixedDirectory holds all that a regex matches. It is empty for the root.
func fixedDirectory(regex *policy.Regex) string {
	start := policy.Start(regex)
	return start[:max(0, strings.LastIndex(start, "/"))]
}

// addMatches notes the shortest paths that one alternative of a regex matches, and the same names
// in each of the directories. That is far quicker than a search of the whole policy for each.
func (p *planner) addMatches(regex, alternative *policy.Regex, dirs []string) {
	matches := func(name string) bool { return p.model.Matches(alternative, &policy.Subject{Path: name}) }
	examples, _ := p.model.PathsByAncestors([]*policy.Rule{{Filter: alternative}}, nil, &policy.Budget{States: ruleBudget})
	for _, example := range examples {
		if !utf8.ValidString(example) || !matches(example) {
			continue
		}
		p.addPath(example, false)
		for _, dir := range dirs {
			if name := path.Join(dir, strings.TrimPrefix(example, fixedDirectory(regex))); matches(name) {
				p.addPath(name, false)
			}
		}
	}
}
