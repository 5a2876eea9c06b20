package scaffold

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// fixtures are the files and folders to make under work.
type fixtures map[string]policy.Vnode

func inWork(name string) bool { return strings.HasPrefix(name+"/", work+"/") }

// fits reports whether a file of this type can be made beside the others.
func (f fixtures) fits(name string, vnode policy.Vnode) bool {
	for ; inWork(name); name, vnode = path.Dir(name), policy.Directory {
		if had, made := f[name]; made && had != vnode {
			return false
		}
	}
	return true
}

func (f fixtures) add(name string, vnode policy.Vnode) {
	for ; inWork(name); name, vnode = path.Dir(name), policy.Directory {
		f[name] = vnode
	}
}

// written lists the files, and the folders that making those does not make.
func (f fixtures) written() *runnerv1.Fixtures {
	parents := map[string]bool{work: true}
	for name := range f {
		parents[path.Dir(name)] = true
	}
	written := &runnerv1.Fixtures{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if f[name] == policy.RegularFile {
			written.Files = append(written.Files, &runnerv1.FileFixture{Path: withVariables(name), Content: []byte("x")})
		} else if !parents[name] {
			written.Dirs = append(written.Dirs, withVariables(name))
		}
	}
	return written
}
