package setup

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/gitfile"
)

// gitFiles are the files that some configs name. A path is as it was written, with ~ expanded,
// so all but configs may be relative to a work tree.
type gitFiles struct {
	// configs include one another. lists are ignore files, attributes and commit templates.
	configs, lists []string
	// hooks are folders of hooks, and programs that git runs by their paths.
	hooks []string
}

// readGitConfig returns as much as can be read, and leaves any complaint to git.
func readGitConfig(path string) []gitfile.Setting {
	text, _ := gitfile.Read(physical(path))
	settings, _ := gitfile.ParseConfig(text)
	return settings
}

// usersGitFiles reads the settings that hold for every repository.
func usersGitFiles(run Run) *gitFiles {
	xdg := filepath.Join(run.folder("XDG_CONFIG_HOME", ".config"), "git")
	files := &gitFiles{lists: []string{filepath.Join(xdg, "ignore"), filepath.Join(xdg, "attributes")}}
	for _, path := range []string{
		cmp.Or(run.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"), run.Getenv("GIT_CONFIG_GLOBAL"),
		filepath.Join(xdg, "config"), filepath.Join(run.Home, ".gitconfig"),
	} {
		if path != "" {
			files.addConfig(run, relativeTo(run.Dir, path))
		}
	}
	count, _ := strconv.Atoi(run.Getenv("GIT_CONFIG_COUNT"))
	for i := range min(count, len(run.Env)) {
		n := strconv.Itoa(i)
		files.add(run, run.Dir, gitfile.NewSetting(run.Getenv("GIT_CONFIG_KEY_"+n), run.Getenv("GIT_CONFIG_VALUE_"+n)))
	}
	return files
}

// ownGitFiles reads a repository's own settings.
func ownGitFiles(run Run, repo repository) *gitFiles {
	files := &gitFiles{}
	for _, path := range []string{filepath.Join(repo.shared, "config"), filepath.Join(repo.dir, "config.worktree")} {
		if physical(path) != path {
			files.configs = append(files.configs, path) // The profile's own rule covers the name, but not a link's target.
		}
		for _, setting := range readGitConfig(path) {
			files.add(run, filepath.Dir(path), setting)
		}
	}
	return files
}

// maxGitConfigs ends a loop of includes that spells a path anew each time.
const maxGitConfigs = 200

func (f *gitFiles) addConfig(run Run, path string) {
	if slices.Contains(f.configs, path) || len(f.configs) == maxGitConfigs {
		return
	}
	f.configs = append(f.configs, path)
	for _, setting := range readGitConfig(path) {
		f.add(run, path[:strings.LastIndex(path, "/")], setting)
	}
}

// add takes every conditional include to apply, as a change of branch or of remote can make it so.
func (f *gitFiles) add(run Run, dir string, setting gitfile.Setting) {
	path := setting.Value
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = relativeTo(run.Home, rest)
	}
	if path == "" {
		return
	}
	switch setting.Name {
	case "include.path", "includeif.*.path":
		f.addConfig(run, relativeTo(dir, path))
	case "core.excludesfile", "core.attributesfile", "commit.template":
		f.lists = append(f.lists, path)
	case "core.hookspath":
		f.hooks = append(f.hooks, path)
	case "core.fsmonitor":
		if program, _, _ := strings.Cut(path, " "); strings.Contains(program, "/") {
			f.hooks = append(f.hooks, program)
		}
	}
}
