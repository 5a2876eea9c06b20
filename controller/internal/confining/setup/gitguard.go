package setup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// gitGuard closes what the user's git would run or obey, where no fixed name tells that.
var gitGuard = provider{params: []string{"GIT_REPOSITORIES", "GIT_KEPT", "GIT_KEPT_LINKS", "GIT_KEPT_NAMES"}, supply: supplyGitGuard}

func supplyGitGuard(run Run, s *Supplied) (err error) {
	users := usersGitFiles(run)
	kept := slices.Concat(users.configs, users.lists)
	for _, path := range users.hooks {
		if name := filepath.Clean(path); filepath.IsAbs(path) {
			kept = append(kept, withLinkedHooks(path)...)
		} else {
			err = errors.Join(err, s.add("GIT_KEPT_NAMES", strings.ReplaceAll(name, "../", "")))
		}
	}
	var repos []repository
	for _, root := range writableRoots(run) {
		if repo, found := enclosingRepository(root); found && !slices.Contains(repos, repo) {
			repos = append(repos, repo)
			err = errors.Join(err, s.add("GIT_REPOSITORIES", repo.dir, repo.shared))
		}
	}
	for _, dir := range subfolders(run.Dir) {
		if repo, found := repositoryAt(dir); found {
			repos = append(repos, repo)
		}
	}
	for _, repo := range repos {
		for _, related := range append(repo.relatives(), repo) {
			kept = append(kept, obeyedIn(run, related, users)...)
		}
	}
	for _, path := range kept {
		err = errors.Join(err, s.keepFromGit(path))
	}
	return err
}

// writableRoots returns the working directory, and the folders that --allow opens.
func writableRoots(run Run) []string {
	roots := []string{run.Dir}
	if run.Policy == nil {
		return roots
	}
	for _, rule := range run.Policy.Reachable(policy.Write) {
		if root := policy.Start(rule.Filter); rule.Verdict == policy.Allow && filepath.IsAbs(root) && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// obeyedIn returns the configs and hooks of a repository that the profile cannot know by their names.
func obeyedIn(run Run, repo repository, users *gitFiles) []string {
	own := ownGitFiles(run, repo)
	paths := own.configs
	for _, path := range slices.Concat(own.hooks, users.hooks) {
		paths = append(paths, withLinkedHooks(relativeTo(repo.top, path))...)
	}
	hooks := withLinkedHooks(filepath.Join(repo.shared, "hooks"))
	if physical(hooks[0]) == hooks[0] {
		hooks = hooks[1:]
	}
	// A repository of another name is not known to the profile at all.
	if !strings.Contains(repo.shared+"/", ".git/") {
		hooks = append(hooks, repo.shared+"/hooks", repo.shared+"/config", repo.dir+"/config.worktree", repo.dir+"/commondir",
			repo.dir+"/gitdir", repo.dir+"/rebase-merge", repo.dir+"/sequencer", repo.shared+"/modules")
	}
	return append(paths, hooks...)
}

// withLinkedHooks returns a folder of hooks, and then those in it that are links.
func withLinkedHooks(dir string) []string {
	paths := []string{dir}
	entries, _ := os.ReadDir(dir) // It need not exist.
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink && !strings.HasSuffix(entry.Name(), ".sample") {
			paths = append(paths, dir+"/"+entry.Name())
		}
	}
	return paths
}

// keepFromGit closes what an absolute path leads to, and each link on the way.
func (s *Supplied) keepFromGit(path string) (err error) {
	found := policy.Resolve(path, true, host.Lookup)
	if !filepath.IsAbs(path) || found.Path == "/" || found.Vnode == policy.CharacterDevice {
		return nil // /dev/null turns a setting off.
	}
	for _, link := range found.Links {
		err = errors.Join(err, s.add("GIT_KEPT_LINKS", link.Path))
	}
	return errors.Join(err, s.add("GIT_KEPT", found.Path))
}
