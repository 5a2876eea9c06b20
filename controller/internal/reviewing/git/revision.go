package git

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// maxLinkBytes is PATH_MAX.
const maxLinkBytes = 4096

// A Revision is the [host.Files] of a commit. Each file has the path that it has in the
// working tree, and what lies outside the repository is the disk's.
type Revision struct {
	// Name is the revision as the user spelled it.
	Name string
	// top and cwd are physical paths.
	top, cwd string
	root     *object
	// read has the physical path of each name that was read.
	read    map[string]string
	ignored map[string]bool
}

// find returns the object at a physical path in the repository.
func (r *Revision) find(path string) (*object, error) {
	if path == r.top {
		return r.root, nil
	}
	dir := filepath.Dir(path)
	parent, err := r.find(dir)
	if err != nil {
		return nil, err
	}
	if parent.vnode != policy.Directory {
		return nil, syscall.ENOENT
	}
	entries, err := parent.list(dir)
	if err != nil {
		return nil, err
	}
	if found := entries[filepath.Base(path)]; found != nil {
		return found, nil
	}
	return nil, syscall.ENOENT
}

// committed is the [policy.PathLookup] that sees nothing in the repository but the revision.
func (r *Revision) committed(path string) (policy.Vnode, string, error) {
	if !policy.Within(path, r.top) {
		return host.Lookup(path)
	}
	found, err := r.find(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && policy.Within(r.cwd, path):
		return policy.Directory, "", nil // A relative path starts here, even if the folder is new.
	case err != nil:
		return 0, "", err
	case found.vnode != policy.Symlink:
		return found.vnode, "", nil
	}
	target, err := found.content(maxLinkBytes)
	return policy.Symlink, string(target), err
}

// Lookup is for the paths that a policy's rules name. What the revision lacks, such as a build
// folder, is as on the disk. A new link is not, as it changes what a rule covers, unless git ignores it.
func (r *Revision) Lookup(path string) (policy.Vnode, string, error) {
	vnode, target, err := r.committed(path)
	if !policy.Within(path, r.top) || !errors.Is(err, fs.ErrNotExist) {
		return vnode, target, err
	}
	if vnode, target, err = host.Lookup(path); vnode == policy.Symlink && !r.ignores(path) {
		return 0, "", syscall.ENOENT
	}
	return vnode, target, err
}

func (r *Revision) ignores(path string) bool {
	if _, known := r.ignored[path]; !known {
		_, err := line(r.top, "check-ignore", "--quiet", "--", path)
		r.ignored[path] = err == nil
	}
	return r.ignored[path]
}

func (r *Revision) resolve(name string) (policy.Resolution, error) {
	path := name
	if !filepath.IsAbs(name) {
		path = r.cwd + "/" + name
	}
	resolved := policy.Resolve(path, true, r.committed)
	err := resolved.Err
	if errors.Is(err, policy.ErrNotDirectory) {
		err = syscall.ENOTDIR
	} else if err == nil && !resolved.Exists {
		err = syscall.ENOENT
	}
	if err != nil {
		return resolved, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return resolved, nil
}

// EvalSymlinks implements [host.Files].
func (r *Revision) EvalSymlinks(name string) (string, error) {
	resolved, err := r.resolve(name)
	if err != nil {
		return "", err
	}
	return resolved.Path, nil
}

// Type implements [host.Files].
func (r *Revision) Type(name string) (fs.FileMode, error) {
	switch resolved, err := r.resolve(name); {
	case err != nil || resolved.Vnode == policy.RegularFile:
		return 0, err
	case resolved.Vnode == policy.Directory:
		return fs.ModeDir, nil
	}
	return fs.ModeIrregular, nil
}

// ReadFile implements [host.Files].
func (r *Revision) ReadFile(name string, limit int) ([]byte, error) {
	resolved, err := r.resolve(name)
	if err != nil {
		return nil, err
	}
	if resolved.Vnode != policy.RegularFile {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	r.read[name] = resolved.Path
	if !policy.Within(resolved.Path, r.top) {
		return host.ReadFile(resolved.Path, limit)
	}
	found, err := r.find(resolved.Path)
	if err != nil {
		return nil, err
	}
	return found.content(limit)
}

// Cite returns REVISION:PATH for a name that was read from the revision, and any other name as it is.
// The name may end in #KEY, for a part of the file.
func (r *Revision) Cite(name string) string {
	file, part := name, ""
	if at := strings.LastIndexByte(name, '#'); at >= 0 && r.read[name] == "" {
		file, part = name[:at], name[at:]
	}
	if inside, ok := strings.CutPrefix(r.read[file], strings.TrimSuffix(r.top, "/")+"/"); ok {
		return r.Name + ":" + inside + part
	}
	return name
}

// Outside lists the files that were read from the disk, as they lie outside the repository.
func (r *Revision) Outside() (paths []string) {
	for _, path := range r.read {
		if !policy.Within(path, r.top) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
