package scaffold

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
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

// leaves returns the files, and the folders that nothing else brings about.
func (f fixtures) leaves() (files map[string]string, dirs []string) {
	files, parents := map[string]string{}, map[string]bool{work: true}
	for name := range f {
		parents[path.Dir(name)] = true
	}
	for name, vnode := range f {
		if vnode == policy.RegularFile {
			files[contract(name)] = "x"
		} else if !parents[name] {
			dirs = append(dirs, contract(name))
		}
	}
	return files, dirs
}
