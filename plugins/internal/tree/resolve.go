// Package tree answers questions about the file tree without changing it: where
// a path leads, and whether a write there could succeed.
package tree

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A View is the tree as some process sees it.
type View struct {
	// Dir is the physical path of its working directory.
	Dir string
	// Pid, if set, is the process that /proc/self means.
	Pid int
}

// Abs makes path absolute. It does not clean it, as ".." after a link is not
// the link's directory. The empty path names nothing and stays empty.
func (v View) Abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return v.Dir + "/" + path
}

// Resolve returns the physical path of what path leads to, or would lead to if
// the missing parts were made.
func (v View) Resolve(path string) string { return policy.Resolve(v.Abs(path), true, v.lookup).Path }

// Entry is like Resolve, but for a call that acts on a final link itself. A
// trailing slash makes some kernels follow the link after all.
func (v View) Entry(path string) string { return policy.Resolve(v.Abs(path), false, v.lookup).Path }

// lookup tells only links from the rest, so that a walk goes on past a missing part.
func (v View) lookup(path string) (policy.Vnode, string, error) {
	target, _ := os.Readlink(path) // it is empty for what is no link
	switch pid := strconv.Itoa(v.Pid); {
	case target == "":
		return 0, "", nil
	case v.Pid != 0 && path == "/proc/self":
		target = pid
	case v.Pid != 0 && path == "/proc/thread-self":
		target = pid + "/task/" + pid
	}
	return policy.Symlink, target, nil
}

// Holds reports whether a physical path is the view's directory or under it.
func (v View) Holds(path string) bool { return policy.Within(path, v.Dir) }
