package setup

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// How many levels are searched of a protected folder, and of the working directory.
// The second reaches apps/web/.env.
const (
	protectedDepth = 2
	projectDepth   = 3
)

// linkedPlaces returns what a rule on a protected path misses: the real places of the
// path if a link is on the way to it, and those of the links within it.
func (r Run) linkedPlaces(path string) []string {
	places := r.realPlaces(path)
	if len(places) == 0 {
		return nil
	}
	target := places[len(places)-1]
	if target == path {
		places = nil
	}
	walk(target, protectedDepth, func(file listed) bool {
		if file.Type() == fs.ModeSymlink {
			places = append(places, r.realPlaces(file.path())...)
		}
		return true
	})
	return places
}

// A listed is an entry of a folder.
type listed struct {
	dir string
	fs.DirEntry
}

func (l listed) path() string { return filepath.Join(l.dir, l.Name()) }

// listProject returns what is near the top of the working directory.
func (r Run) listProject() (files []listed) {
	levels := projectDepth
	if policy.Within(r.Home, r.Dir) {
		levels = 1 // This is no project, and may be huge.
	}
	walk(r.Dir, levels, func(file listed) bool {
		files = append(files, file)
		return file.Name() != "node_modules" && file.Name()[0] != '.'
	})
	return files
}

// realPlaces returns what must be closed to protect a path: the link that it is, any that
// the program could change on the way, and last the file or folder that they lead to. That
// need not exist. Nothing is returned for a device, as in a link to /dev/null, or for a
// folder that holds the whole home directory.
func (r Run) realPlaces(path string) []string {
	found := policy.Resolve(path, true, host.Lookup)
	if found.Path == "" || policy.Within(r.Home, found.Path) || filepath.Dir(found.Path) == "/dev" {
		return nil
	}
	var places []string
	for _, link := range found.Links {
		if link.Path == path || r.Writable(link.Path, policy.Symlink) {
			places = append(places, link.Path)
		}
	}
	return append(places, found.Path)
}

// walk visits what is in dir, down to the given number of levels. It enters a folder if
// visit returns true, and follows no link.
func walk(dir string, levels int, visit func(listed) bool) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(dir) // What the user cannot list holds nothing of theirs to find.
	for _, entry := range entries {
		if file := (listed{dir, entry}); visit(file) && levels > 1 && file.IsDir() {
			walk(file.path(), levels-1, visit)
		}
	}
}

// builtinList returns the strings of a list that a common part of the profiles defines,
// so that the list is written only there.
func builtinList(part, name string) ([]string, error) {
	text, err := load.Builtin("builtin:common/" + part)
	_, list, _ := strings.Cut(string(text), "(define "+name+"\n")
	list, _, _ = strings.Cut(list, "))")
	var entries []string
	for _, quoted := range regexp.MustCompile(`"([^"]+)"`).FindAllStringSubmatch(list, -1) {
		entries = append(entries, quoted[1])
	}
	return entries, err
}
