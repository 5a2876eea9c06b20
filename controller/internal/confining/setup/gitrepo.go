package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/gitfile"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A repository is where git keeps a work tree's files. All of its paths are physical.
type repository struct {
	// top is the work tree, and dir holds its HEAD and index. shared holds the objects,
	// hooks and config, and differs from dir only in a linked worktree.
	top, dir, shared string
	// confirmed is set if dir is top's own .git, or names top in return. Anyone who can
	// write a .git file can point it at any repository, but cannot make that point back.
	confirmed bool
}

// enclosingRepository stops at the first .git, even a broken one, so that breaking it opens no other.
func enclosingRepository(dir string) (repository, bool) {
	for {
		if repo, found := repositoryAt(dir); found || dir == filepath.Dir(dir) {
			return repo, found
		}
		dir = filepath.Dir(dir)
	}
}

func repositoryAt(top string) (repository, bool) {
	entry := filepath.Join(top, ".git")
	info, err := os.Lstat(entry)
	if err != nil {
		return repository{}, false
	}
	repo := repository{top: top, dir: physical(entry)}
	if named := pathIn(entry, "gitdir: "); named != "" {
		repo.dir = named
	}
	repo.shared = repo.dir
	stat, _ := info.Sys().(*syscall.Stat_t)
	switch shared := pathIn(filepath.Join(repo.dir, "commondir"), ""); {
	case shared != "":
		repo.shared = shared
		repo.confirmed = filepath.Dir(repo.dir) == filepath.Join(shared, "worktrees") && pathIn(filepath.Join(repo.dir, "gitdir"), "") == entry
	case info.IsDir():
		repo.confirmed = true
	default:
		repo.confirmed = submoduleTop(repo.dir) == top
	}
	repo.confirmed = repo.confirmed && stat != nil && int(stat.Uid) == os.Geteuid()
	return repo, true
}

// pathIn follows the path that a file holds after a prefix, or returns "".
func pathIn(file, prefix string) string {
	text, err := gitfile.Read(file)
	name, ok := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	if err != nil || !ok || name == "" {
		return ""
	}
	return physical(relativeTo(filepath.Dir(file), name))
}

// relativeTo does not clean the path, as ".." after a link leaves the link's target.
func relativeTo(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func physical(path string) string { return policy.Resolve(path, true, host.Lookup).Path }

// submoduleTop returns the work tree that a repository's config names, or "".
func submoduleTop(dir string) string {
	for _, setting := range slices.Backward(readGitConfig(filepath.Join(dir, "config"))) {
		if setting.Name == "core.worktree" {
			return physical(relativeTo(dir, setting.Value))
		}
	}
	return ""
}

// relatives returns the repository's linked worktrees, and its submodules at any depth.
func (r repository) relatives() []repository {
	found := submodulesIn(filepath.Join(r.dir, "modules"))
	for _, dir := range subfolders(filepath.Join(r.shared, "worktrees")) {
		if entry := pathIn(filepath.Join(dir, "gitdir"), ""); entry != "" {
			found = append(found, repository{top: filepath.Dir(entry), dir: dir, shared: r.shared})
		}
	}
	return found
}

// submodulesIn goes down until it finds a config, as a submodule's name may hold slashes.
func submodulesIn(modules string) (found []repository) {
	for _, dir := range subfolders(modules) {
		if top := submoduleTop(dir); top != "" {
			found = append(found, repository{top: top, dir: dir, shared: dir})
			dir = filepath.Join(dir, "modules")
		}
		found = append(found, submodulesIn(dir)...)
	}
	return found
}

func subfolders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // What cannot be listed has none.
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
