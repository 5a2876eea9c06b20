package policy

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// A PathLookup is lstat and readlink for a physical path. Its error is
// fs.ErrNotExist for a missing file. The zero Vnode with no error means that
// nothing is known of the path, which is then taken as written.
type PathLookup func(path string) (vnode Vnode, linkTarget string, err error)

// A Link is a symbolic link that a path went through.
type Link struct{ Path, Target string }

// A Resolution is where a path leads.
type Resolution struct {
	// Path is physical as far as the walk got, and lexical from there on.
	Path string
	// Vnode and Exists are set only if a file was seen at Path.
	Vnode  Vnode
	Exists bool
	Links  []Link
	// Err is why the walk stopped early. A missing file is no error.
	Err error
}

// The errors of Resolve, besides those of its PathLookup.
var (
	ErrNotAbsolute  = errors.New("the path is not absolute")
	ErrNotDirectory = errors.New("a part of the path is not a directory")
	ErrTooManyLinks = errors.New("too many levels of symbolic links")
)

const maxLinks = 40

// Resolve walks an absolute path as a kernel does, so ".." leaves the directory
// that a link led to. A link in last place is followed if followLast is set or a
// slash comes after it.
func Resolve(name string, followLast bool, lookup PathLookup) Resolution {
	if !path.IsAbs(name) {
		return Resolution{Path: name, Err: ErrNotAbsolute}
	}
	r := Resolution{Path: "/", Vnode: Directory}
	for rest, more := name, true; more; {
		if r.Vnode != Directory && r.Vnode != 0 {
			return r.stop(rest, ErrNotDirectory)
		}
		var part string
		part, rest, more = strings.Cut(rest, "/")
		if part == "" || part == "." {
			continue
		}
		parent := r
		r.Path = path.Join(r.Path, part)
		vnode, target, err := lookup(r.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return r.stop(rest, nil)
		}
		if err != nil {
			return r.stop(rest, err)
		}
		r.Vnode = vnode
		if vnode != Symlink || !more && !followLast {
			continue
		}
		if len(r.Links) == maxLinks {
			return r.stop(rest, ErrTooManyLinks)
		}
		r.Links = append(r.Links, Link{Path: r.Path, Target: target})
		r.Path, r.Vnode = parent.Path, parent.Vnode
		if path.IsAbs(target) {
			r.Path, r.Vnode = "/", Directory
		}
		if more {
			target += "/" + rest
		}
		rest, more = target, true
	}
	r.Exists = r.Vnode != 0
	return r
}

func (r Resolution) stop(rest string, err error) Resolution {
	return Resolution{Path: path.Join(r.Path, rest), Links: r.Links, Err: err}
}

// ForeignMacOS is the PathLookup for a Mac that is not this machine. It knows
// only the three links that every Mac has.
func ForeignMacOS(path string) (Vnode, string, error) {
	switch path {
	case "/tmp", "/var", "/etc":
		return Symlink, "private" + path, nil
	case "/", "/private", "/private/tmp", "/private/var", "/private/etc":
		return Directory, "", nil
	default:
		return 0, "", nil
	}
}

// Within reports whether a clean path is dir or lies below it. Nothing is within "".
func Within(name, dir string) bool {
	return dir != "" && (name == dir || dir == "/" || strings.HasPrefix(name, dir+"/"))
}
