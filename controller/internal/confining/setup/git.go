package setup

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// gitAccess opens what git needs outside the working directory.
var gitAccess = provider{
	params: []string{"GIT_SETTINGS", "GIT_HOOKS", "GIT_TOP", "GIT_FOLDERS", "GIT_SHARED"},
	supply: supplyGitAccess,
}

func supplyGitAccess(run Run, s *Supplied) error {
	files := usersGitFiles(run)
	err := errors.Join(
		s.addGitFiles(run, "GIT_SETTINGS", slices.Concat(files.configs, files.lists)),
		s.addGitFiles(run, "GIT_HOOKS", files.hooks))
	repo, found := enclosingRepository(run.Dir)
	switch {
	case !found, holdsUsersSettings(run, repo.top):
		return err
	case !repo.confirmed:
		if repo.top == run.Dir && !policy.Within(repo.shared, run.Dir) {
			s.notef("the repository %q stays closed, as it does not name this folder as its work tree; --allow opens it", repo.shared)
		}
		return err
	}
	if repo.top != run.Dir {
		err = errors.Join(err, s.add("GIT_TOP", repo.top))
	}
	if !policy.Within(repo.dir, run.Dir) {
		err = errors.Join(err, s.add("GIT_FOLDERS", repo.dir))
	}
	if repo.shared != repo.dir {
		err = errors.Join(err, s.add("GIT_SHARED", repo.shared))
	}
	// A repository may have come with its config, which must not open just any file.
	own := ownGitFiles(run, repo)
	named := slices.DeleteFunc(slices.Concat(own.configs, own.lists), func(path string) bool {
		return !strings.Contains(filepath.Base(physical(path)), "git")
	})
	return errors.Join(err, s.addGitFiles(run, "GIT_SETTINGS", named))
}

// holdsUsersSettings is true of a work tree such as that of a repository of dotfiles.
func holdsUsersSettings(run Run, top string) bool {
	return slices.ContainsFunc([]string{".config", ".local/share", "Library"}, func(name string) bool {
		return policy.Within(filepath.Join(run.Home, name), top)
	})
}

// addGitFiles adds where the absolute ones among some paths lead.
func (s *Supplied) addGitFiles(run Run, param string, paths []string) (err error) {
	for _, path := range paths {
		found, trusted := run.Trusted(path)
		switch {
		case !trusted, !found.Exists, strings.Contains(filepath.Base(found.Path), "credentials"):
		case found.Vnode == policy.RegularFile, param == "GIT_HOOKS" && found.Vnode == policy.Directory && !holdsUsersSettings(run, found.Path):
			err = errors.Join(err, s.add(param, found.Path))
		}
	}
	return err
}
