// Package tree answers questions about the file tree without changing it: where
// a path leads, and whether a write there could succeed.
package tree

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxLinks is above every kernel's own limit.
const maxLinks = 64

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
func (v View) Resolve(path string) string {
	if path == "" {
		return ""
	}
	resolved, rest := "/", v.Abs(path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		if v.Pid != 0 {
			pid := strconv.Itoa(v.Pid)
			switch next {
			case "/proc/self":
				target = pid
			case "/proc/thread-self":
				target = pid + "/task/" + pid
			}
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return resolved
}

// Entry is like Resolve, but for a call that acts on a final link itself. A
// trailing slash makes some kernels follow the link after all.
func (v View) Entry(path string) string {
	dir, name := filepath.Split(v.Abs(path))
	if name == "" {
		return v.Resolve(path)
	}
	return filepath.Join(v.Resolve(dir), name)
}

// Holds reports whether a physical path is the view's directory or under it.
func (v View) Holds(path string) bool {
	return path == v.Dir || strings.HasPrefix(path, v.Dir+"/")
}
