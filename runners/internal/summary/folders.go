package summary

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// These folders hold the files of many programs or many people. Those of the system are patterns.
var (
	sharedInSystem = []string{"/*", "/home/*", "/var/*", "/usr/local", "/usr/share", "/run/user", "/run/user/*", "/dev/shm", "/proc/*"}
	sharedInHome   = []string{".config", ".cache", ".local", ".local/share", ".local/state", ".var", ".var/app", "snap"}
)

// isTooWide reports whether a folder must never be suggested.
func (r *Run) isTooWide(folder string) bool {
	if folder == "/" || policy.Within(r.Home, folder) {
		return true
	}
	if rest, isInHome := strings.CutPrefix(folder, r.Home+"/"); isInHome && r.Home != "" {
		return slices.Contains(sharedInHome, rest)
	}
	return slices.ContainsFunc(sharedInSystem, func(pattern string) bool { return matches(pattern, folder) })
}

// holdsProjects reports whether a folder's subfolders are likely to be unrelated, as in ~/src.
func (r *Run) holdsProjects(folder string) bool {
	isVisibleInHome := path.Dir(folder) == r.Home && !strings.HasPrefix(path.Base(folder), ".")
	return isVisibleInHome || folder != r.Dir && policy.Within(r.Dir, folder)
}

// area returns the widest folder that may be suggested for a path, or else the path itself.
// Denials in different areas have different causes.
func (r *Run) area(name string) string {
	parent := path.Dir(name)
	for end := 1; end < len(name); end++ {
		if folder := name[:end]; name[end] == '/' && !r.isTooWide(folder) && (folder == parent || !r.holdsProjects(folder)) {
			return folder
		}
	}
	return name
}

// commonFolder returns the deepest path that both are within.
func commonFolder(a, b string) string {
	for !policy.Within(b, a) && a != path.Dir(a) {
		a = path.Dir(a)
	}
	return a
}

// matches takes a pattern from one of this package's tables, and so a valid one.
func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}
