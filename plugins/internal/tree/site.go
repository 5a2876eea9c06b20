package tree

import (
	"io/fs"
	"os"
	"path/filepath"
)

// A Site is the storage that a change to a path would land on, as one process sees it.
type Site struct {
	// Path is physical, and Exists is set if something is there.
	Path   string
	Exists bool
	// Holder is what would change: the file itself, or else the nearest folder above it.
	Holder string
	Sight  Sight
	Mount  Mount
}

// A Mount describes the file system that holds a site.
type Mount struct {
	ReadOnly bool
	// InMemory is set for a tmpfs, Kernel for the likes of /proc, and Discards for an
	// overlay that is known to throw its changes away.
	InMemory, Kernel, Discards bool
}

// Site finds the site. Unless the look follows links, the change is to a folder's entry.
func (l Look) Site() Site {
	s := Site{Path: View{}.Entry(l.Path)}
	if l.Follow {
		s.Path = View{}.Resolve(l.Path)
	}
	s.Exists, s.Holder = Look{Path: s.Path}.Take().Found, s.Path
	if !l.Follow {
		s.Holder = filepath.Dir(s.Path)
	}
	for {
		if s.Sight = (Look{Path: s.Holder}).Take(); s.Sight.Found || s.Holder == filepath.Dir(s.Holder) {
			s.Mount = describeMount(s.Holder)
			return s
		}
		s.Holder = filepath.Dir(s.Holder)
	}
}

// IsAlsoHere reports whether this process finds the same holder at the same path.
func (s Site) IsAlsoHere() bool { return s.Sight.hasNumbersOf(Look{Path: s.Holder}.Take()) }

// IsPrivate reports whether another process's site is on a file system that ends with that process's mounts.
func (s Site) IsPrivate() bool {
	return s.Mount.Discards || s.Mount.InMemory && !mayBeMounted(s.Sight.Device)
}

// IsBelow reports whether the holder is dir or something in it, under whatever name.
func (s Site) IsBelow(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error { // what cannot be read is not found
		if found = s.Sight.hasNumbersOf(Look{Path: path}.Take()); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

func (s Sight) hasNumbersOf(other Sight) bool {
	return s.Found && other.Found && s.Device == other.Device && s.Inode == other.Inode
}
