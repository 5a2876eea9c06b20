package differential

import (
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// An oracle says what the model makes of one call. It shares nothing with the
// broker but the model: it resolves paths as text and names operations itself.
type oracle struct {
	policy *policy.Policy
	root   string
	pid    int

	// denial is the first one, and errno what it must give.
	denial string
	errno  unix.Errno
	// astray marks a call that leaves the tree or starts from a deleted file.
	astray bool
	// jail is the directory that stands for the root, under RESOLVE_IN_ROOT.
	jail string
}

func (o *oracle) need(file policy.Resolution, operations ...policy.Operation) {
	for _, operation := range operations {
		subject := policy.Subject{Path: file.Path, Vnode: file.Vnode}
		if strings.HasPrefix(string(operation), "network") {
			subject.Socket = &policy.Socket{Domain: "AF_UNIX", Type: "SOCK_SEQPACKET"}
		}
		if d := o.policy.Decide(operation, &subject); d.Verdict != policy.Allow && o.denial == "" {
			o.denial, o.errno = fmt.Sprint(operation, " of ", file.Path, " by ", d.Rule.Text), host.Errno(d.Rule.Modifiers.Errno)
		}
	}
}

func (o *oracle) absolute(n name) string {
	dir, text := n.in(o.root)
	if path.IsAbs(text) {
		return text
	}
	link := fmt.Sprintf("/proc/%d/cwd", o.pid)
	if dir == held {
		link = fmt.Sprintf("/proc/%d/fd/%d", o.pid, held)
	}
	start, err := os.Readlink(link)
	o.astray = o.astray || err != nil || strings.HasSuffix(start, " (deleted)")
	if text == "" {
		return start
	}
	if vnode, _, _ := host.Lookup(start); vnode != policy.Directory {
		return start + "/."
	}
	return start + "/" + text
}

// lookup is [host.Lookup] inside the jail, if there is one.
func (o *oracle) lookup(name string) (policy.Vnode, string, error) {
	return host.Lookup(path.Clean(o.jail + name))
}

func (o *oracle) resolve(text string, follow bool) policy.Resolution {
	return o.resolveBy(o.lookup, text, follow)
}

func (o *oracle) resolveBy(lookup func(string) (policy.Vnode, string, error), text string, follow bool) policy.Resolution {
	file := policy.Resolve(text, follow, lookup)
	file.Path = path.Clean(o.jail + file.Path)
	o.astray = o.astray || !strings.HasPrefix(file.Path+"/", o.root+"/")
	for _, link := range file.Links {
		o.need(policy.Resolution{Path: o.jail + link.Path, Vnode: policy.Symlink}, "file-read-metadata")
	}
	return file
}

// entry resolves all but the last name. It is false if there is no such
// directory, or if the name is "." or "..", which cannot be made or removed.
func (o *oracle) entry(n name) (policy.Resolution, bool) {
	dir, last := path.Split(strings.TrimRight(o.absolute(n), "/"))
	parent := o.resolve(dir, true)
	if !parent.Exists || last == "." || last == ".." {
		return policy.Resolution{}, false
	}
	return policy.Resolve(parent.Path+"/"+last, false, host.Lookup), true
}

func as(file policy.Resolution, vnode policy.Vnode) policy.Resolution {
	file.Vnode = vnode
	return file
}

var (
	onExisting = map[string]policy.Operation{
		"stat": "file-read-metadata", "statx": "file-read-metadata", "readlink": "file-read-metadata", "chdir": "file-read-metadata",
		"chmod": "file-write-mode", "fchmod": "file-write-mode", "chown": "file-write-owner", "times": "file-write-times",
		"truncate": "file-write-data", "getxattr": "file-read-xattr", "connect": "network-outbound",
		"setxattr": "file-write-xattr", "fsetxattr": "file-write-xattr", "removexattr": "file-write-xattr",
	}
	makes = map[string]policy.Vnode{"mkdir": policy.Directory, "mkfifo": policy.FIFO, "symlink": policy.Symlink}
)

// consider asks nothing of a file that is missing, or of a new name that is
// taken: those errors come before any denial.
func (o *oracle) consider(c call) {
	switch c.Kind {
	case "open", "hold", "openat2":
		o.open(c)
	case "tmpfile":
		o.linkUnnamed(c)
	case "access":
		if file := o.resolve(o.absolute(c.From), true); file.Exists {
			o.content(file, c.Mode&unix.R_OK != 0, c.Mode&unix.W_OK != 0)
		}
	case "mkdir", "mkfifo", "symlink":
		if file, ok := o.entry(c.From); ok && !file.Exists {
			o.need(as(file, makes[c.Kind]), "file-write-create")
		}
	case "bind":
		if file, ok := o.entry(c.From); ok && !file.Exists {
			o.need(as(file, policy.SocketFile), "file-write-create", "network-bind")
		}
	case "unlink":
		if file, _ := o.entry(c.From); file.Exists {
			o.need(file, "file-write-unlink")
		}
	case "rename":
		o.rename(c)
	case "link":
		from := o.resolve(o.absolute(c.From), c.Flags != 0)
		if to, ok := o.entry(c.To); ok && from.Exists && !to.Exists {
			o.need(from, "file-read-data", "file-write-data", "file-link")
			o.need(as(to, from.Vnode), "file-write-create")
		}
	default:
		if c.Kind == "fchmod" || c.Kind == "fsetxattr" {
			c.From = name{FromHeld: true}
		}
		follow := c.Flags == 0 && c.Kind != "readlink" && c.Kind != "removexattr"
		if file := o.resolve(o.absolute(c.From), follow); file.Exists {
			o.need(file, onExisting[c.Kind])
			if info, err := os.Stat(file.Path); err == nil && c.Mode&unix.S_ISUID != 0 && info.Mode()&os.ModeSetuid == 0 {
				o.need(file, "file-write-setugid")
			}
		}
	}
}

func (o *oracle) content(file policy.Resolution, reads, writes bool) {
	if reads {
		o.need(file, "file-read-data")
	}
	if writes {
		o.need(file, "file-write-data")
	}
}

func (o *oracle) open(c call) {
	reads, writes := c.Flags&unix.O_WRONLY == 0, c.Flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0
	text, follow := o.absolute(c.From), c.Flags&(unix.O_NOFOLLOW|unix.O_EXCL) == 0
	if c.Resolve&unix.RESOLVE_IN_ROOT != 0 {
		_, given := c.From.in(o.root)
		o.jail, text = o.absolute(name{FromHeld: c.From.FromHeld}), "/"+given
	}
	file := o.resolve(text, follow)
	if file.Exists && c.Flags&unix.O_EXCL == 0 {
		o.content(file, reads, writes)
	}
	if file.Exists || c.Flags&unix.O_CREAT == 0 {
		return
	}
	// The file can be made if the path would resolve once it was there.
	made := o.resolveBy(func(name string) (policy.Vnode, string, error) {
		if o.jail+name == file.Path {
			return policy.RegularFile, "", nil
		}
		return o.lookup(name)
	}, text, follow)
	if made.Exists {
		o.need(made, "file-write-create")
	}
}

func (o *oracle) linkUnnamed(c call) {
	dir := o.resolve(o.absolute(c.From), c.Flags&unix.O_NOFOLLOW == 0)
	if !dir.Exists || dir.Vnode != policy.Directory {
		return
	}
	file := policy.Resolution{Path: dir.Path + "/(unnamed)", Vnode: policy.RegularFile}
	o.need(file, "file-write-create")
	if to, ok := o.entry(c.To); ok && !to.Exists {
		o.need(file, "file-read-data", "file-write-data", "file-link")
		o.need(as(to, policy.RegularFile), "file-write-create")
	}
}

func (o *oracle) rename(c call) {
	from, _ := o.entry(c.From)
	to, ok := o.entry(c.To)
	exchange := c.Flags == unix.RENAME_EXCHANGE
	if !ok || !from.Exists || exchange && !to.Exists || c.Flags == unix.RENAME_NOREPLACE && to.Exists {
		return
	}
	o.need(from, "file-write-unlink")
	o.need(as(to, from.Vnode), "file-write-create")
	if to.Exists {
		o.need(to, "file-write-unlink")
	}
	if exchange {
		o.need(as(from, to.Vnode), "file-write-create")
	}
}
