package differential

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

type generator struct {
	*rand.Rand
	root string
	// known are the paths below root at the last survey.
	known []string
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) word() string { return pick(g, "a", "b", "ab", "c.k", "d e") }

func (g *generator) survey() {
	g.known = nil
	_ = filepath.WalkDir(g.root, func(path string, _ fs.DirEntry, _ error) error { // it returns no error
		g.known = append(g.known, path[len(g.root):])
		return nil
	})
}

// place returns a clean path from the top, of a file that may or may not exist.
func (g *generator) place() string {
	path := pick(g, g.known...)
	if path == "" || g.oneIn(4) {
		return path + "/" + g.word()
	}
	if g.oneIn(4) {
		return path[:strings.LastIndexByte(path, '/')+1] + g.word()
	}
	return path
}

func (g *generator) name() name {
	path := pick(g, top, top, top, ".") + g.place()
	if g.oneIn(5) {
		path = pick(g, "", "", "../", "./") + g.word()
	}
	if g.oneIn(5) {
		path += pick(g, "/", "/", "/.", "/..", "/../"+g.word(), "//"+g.word())
	}
	return name{path, g.oneIn(2)}
}

// planting returns a call that adds to a tree.
func (g *generator) planting() call {
	c := call{Kind: pick(g, "mkdir", "mkdir", "open", "open", "symlink"), Flags: unix.O_CREAT | unix.O_WRONLY, Mode: 0o755}
	c.From, c.To = name{Path: top + g.place()}, g.name()
	return c
}

var kinds = strings.Fields(`open open open open open open openat2 openat2 openat2 tmpfile hold stat statx
	access readlink chdir mkdir mkdir mkfifo symlink symlink unlink unlink rename rename rename link chmod fchmod chown times truncate
	getxattr setxattr fsetxattr removexattr bind connect`)

func (g *generator) call() call {
	// The owner keeps every permission, so that the oracle can see the whole tree.
	c := call{Kind: pick(g, kinds...), From: g.name(), Mode: 0o700 | g.Uint32N(0o100)}
	switch c.Kind {
	case "open", "openat2":
		c.Flags = pick(g, unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR) | pick(g, 0, 0, 0, unix.O_NOFOLLOW) |
			pick(g, 0, 0, unix.O_CREAT, unix.O_CREAT, unix.O_CREAT|unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND, unix.O_DIRECTORY)
		if c.Kind == "openat2" {
			c.Resolve = pick[uint64](g, 0, unix.RESOLVE_BENEATH, unix.RESOLVE_IN_ROOT) |
				pick[uint64](g, 0, 0, unix.RESOLVE_NO_SYMLINKS, unix.RESOLVE_NO_MAGICLINKS, unix.RESOLVE_NO_XDEV)
		}
		if c.Resolve&(unix.RESOLVE_BENEATH|unix.RESOLVE_IN_ROOT) != 0 && !g.oneIn(8) {
			c.From.Path = strings.Replace(c.From.Path, top, pick(g, ".", ""), 1)
		}
	case "tmpfile":
		c.From.Path = pick(g, c.From.Path, top, ".", top+filepath.Dir(g.place()))
		c.To, c.Flags = g.name(), pick(g, unix.O_WRONLY, unix.O_RDWR)|pick(g, 0, 0, 0, unix.O_NOFOLLOW, unix.O_EXCL)
	case "hold":
		c.Flags = pick(g, 0, unix.O_DIRECTORY, unix.O_DIRECTORY)
	case "stat", "statx", "chown", "times":
		c.Flags = pick(g, 0, unix.AT_SYMLINK_NOFOLLOW)
	case "access":
		c.Mode = pick[uint32](g, unix.F_OK, unix.R_OK, unix.W_OK, unix.R_OK|unix.W_OK)
	case "symlink":
		c.To = g.name()
	case "unlink":
		c.Flags = pick(g, 0, 0, unix.AT_REMOVEDIR)
	case "rename":
		c.To, c.Flags = g.name(), pick(g, 0, 0, unix.RENAME_NOREPLACE, unix.RENAME_EXCHANGE)
	case "link":
		c.To, c.Flags = g.name(), pick(g, 0, unix.AT_SYMLINK_FOLLOW)
	case "chmod":
		c.Mode |= pick[uint32](g, 0, 0, 0, unix.S_ISUID)
		c.From.FromHeld = false
	case "chdir", "truncate", "getxattr", "setxattr", "removexattr", "bind", "connect":
		c.From.FromHeld = false
	}
	return c
}

func (g *generator) filter(depth int) string {
	switch choice := g.IntN(10); {
	case choice < 2:
		return fmt.Sprintf("(literal %q)", g.root+g.place())
	case choice < 5:
		return fmt.Sprintf("(subpath %q)", g.root+g.place())
	case choice < 7:
		return `(regex #"^` + regexp.QuoteMeta(g.root) + pick(g, `/.*\.k$`, `/a`, `/[^/]*/b(/|$)`, `/(.*/)?ab?$`, `/[^/]+$`) + `")`
	case choice < 8 || depth == 0:
		return "(vnode-type " + pick(g, "REGULAR-FILE", "DIRECTORY", "SYMLINK", "FIFO", "SOCKET") + ")"
	case choice < 9:
		return "(require-not " + g.filter(depth-1) + ")"
	default:
		return "(" + pick(g, "require-all", "require-any") + " " + g.filter(depth-1) + " " + g.filter(depth-1) + ")"
	}
}

var operations = strings.Fields(`file* file-read* file-read* file-write* file-write* file-write* file-read-data
	file-read-metadata file-read-xattr file-write-data file-write-create file-write-unlink file-write-mode
	file-write-owner file-write-times file-write-xattr file-write-setugid file-link network-bind network-outbound`)

// profile limits nothing outside the tree, so that the child can start.
func (g *generator) profile() string {
	inTree := fmt.Sprintf("(subpath %q)", g.root)
	text := "(version 1)\n(allow default)\n"
	if g.oneIn(3) {
		text += "(deny " + pick(g, "file*", "file-write*", "file-read*") + " " + inTree + ")\n"
	}
	for range 2 + g.IntN(8) {
		verdict, modifier := "allow", ""
		if g.IntN(5) < 3 {
			verdict, modifier = "deny", pick(g, "", "", " (with errno EACCES)", " (with errno EROFS)", " (with errno EIO)")
		}
		text += fmt.Sprintf("(%s %s %s (require-all %s %s)%s)\n",
			verdict, pick(g, operations...), pick(g, operations...), inTree, g.filter(2), modifier)
	}
	return text
}
