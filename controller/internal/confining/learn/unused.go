package learn

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// An unusedFile is one that a wide grant takes in, though the run did not need it.
type unusedFile struct {
	path string
	// secret is set if the file stands out from its neighbours: by its name, by its
	// mode, or by that of a directory inside the grant.
	secret bool
	// private is also set if it is in the home directory, or below any that others cannot enter.
	private bool
}

// A survey looks at the files that exist. It reads each directory once.
type survey struct {
	Places
	// secrets denies the files that are secrets by their names.
	secrets  *policy.Policy
	listings map[string][]fs.FileInfo
}

func (s *survey) list(dir string) []fs.FileInfo {
	if infos, known := s.listings[dir]; known {
		return infos
	}
	entries, _ := os.ReadDir(dir) // The program cannot list it either.
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	s.listings[dir] = infos
	return infos
}

// isSystems is true of the large trees that hold nobody's own files.
func isSystems(dir string) bool {
	return policy.Within(dir, "/proc") || policy.Within(dir, "/sys") || policy.Within(dir, "/dev/pts") ||
		policy.Within(dir, "/usr") && !policy.Within(dir, "/usr/local")
}

func shutsOthersOut(info fs.FileInfo) bool {
	if info.IsDir() {
		return info.Mode()&0o001 == 0
	}
	return info.Mode()&0o004 == 0
}

func isPrivateDir(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && shutsOthersOut(info)
}

func (s *survey) isSecretByName(name string) bool {
	return s.secrets.Judge(policy.Read, &policy.Subject{Path: name}).Verdict != policy.Allow
}

// unused yields the files that a grant takes in and that are not needed.
func (s *survey) unused(g grant, needed func(string) bool) func(func(unusedFile) bool) {
	return func(yield func(unusedFile) bool) {
		var visit func(parent unusedFile, info fs.FileInfo) bool
		visit = func(parent unusedFile, info fs.FileInfo) bool {
			f := unusedFile{path: path.Join(parent.path, info.Name())}
			// The user chose the working directory, so its own mode marks nothing out.
			f.secret = parent.secret || shutsOthersOut(info) && f.path != s.Places["CWD"] || isCredential(f.path)
			f.private = parent.private || shutsOthersOut(info)
			if info.IsDir() {
				return isSystems(f.path) || !slices.ContainsFunc(s.list(f.path), func(child fs.FileInfo) bool { return !visit(f, child) })
			}
			if info.Mode()&fs.ModeSymlink != 0 || needed(f.path) {
				return true
			}
			f.secret = f.secret || s.isSecretByName(f.path)
			f.private = f.private || f.secret
			return yield(f)
		}
		dir := g.dir()
		parent := unusedFile{path: dir, private: policy.Within(dir, s.Places["HOME"]) || slices.ContainsFunc(pathsDownTo(dir), isPrivateDir)}
		if g.match == policy.Subpath {
			if info, err := os.Lstat(g.path); err == nil {
				visit(parent, info)
			}
			return
		}
		pattern := g.shape.pattern()
		for _, info := range s.list(dir) {
			if pattern.MatchString(info.Name()) && (!info.IsDir() || strings.HasSuffix(string(g.shape), "/")) && !visit(parent, info) {
				return
			}
		}
	}
}

// privateIn lists the private files that a grant takes in and that are not needed.
func (s *survey) privateIn(g grant, needed func(string) bool) (files []unusedFile) {
	for f := range s.unused(g, needed) {
		if f.private {
			files = append(files, f)
		}
	}
	return files
}
