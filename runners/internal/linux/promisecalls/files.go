//go:build linux

package promisecalls

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// byPath lists what each kind of call needs when it names a file.
var byPath = [...]pledge.Promises{
	calls.Stat: pledge.Rpath, calls.Statx: pledge.Rpath, calls.Statfs: pledge.Rpath, calls.Access: pledge.Rpath,
	calls.Readlink: pledge.Rpath, calls.Chdir: pledge.Rpath, calls.Watch: pledge.Rpath,
	calls.GetXattr: pledge.Rpath, calls.ListXattr: pledge.Rpath,
	calls.Mkdir: pledge.Cpath, calls.Unlink: pledge.Cpath, calls.Symlink: pledge.Cpath, calls.Mknod: pledge.Dpath,
	calls.Rename: pledge.Rpath | pledge.Cpath, calls.Link: pledge.Rpath | pledge.Cpath,
	calls.Truncate: pledge.Rpath | pledge.Wpath | pledge.Fattr,
	calls.Exec:     pledge.Exec,
}

func (t table) files() {
	t.allow(pledge.Rpath, unix.SYS_GETCWD)
	t.allow(pledge.Wpath, unix.SYS_GETCWD)
	for _, c := range calls.All() {
		switch c.Kind {
		case calls.Open:
			t.open(c)
		case calls.OpenHow:
			// The kernel rules always trap it, and the broker checks the openat that it stands for.
			t.allow(0, c.Number)
		case calls.Chmod, calls.Chown, calls.Utime, calls.Utimes, calls.Utimens, calls.SetXattr, calls.RemoveXattr:
			t.attributes(c)
		default:
			if c.NamesFile() {
				t.allow(byPath[c.Kind], c.Number)
			}
		}
		// The C library's fstat is one of these with an empty path.
		if (c.Kind == calls.Stat || c.Kind == calls.Statx) && c.Flags != 0 {
			t.when(pledge.Stdio, c.Number, seccomp.Null(c.From.Path.Index())...)
			empty := []seccomp.Test{seccomp.AnyOf(c.Flags.Index(), unix.AT_EMPTY_PATH)}
			t[c.Number] = append(t[c.Number], way{needs: pledge.Stdio, tests: empty, pathless: true})
		}
	}
}

func (t table) open(c calls.Call) {
	if c.Flags == 0 {
		t.allow(pledge.Wpath|pledge.Cpath, c.Number)
		return
	}
	flags := c.Flags.Index()
	for _, form := range [...]struct {
		needs pledge.Promises
		tests []seccomp.Test
	}{
		{pledge.Rpath, []seccomp.Test{seccomp.Masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY)}},
		// O_PATH overrides the access mode.
		{pledge.Wpath, []seccomp.Test{seccomp.Masked(flags, unix.O_ACCMODE|unix.O_PATH, unix.O_WRONLY)}},
		{pledge.Rpath | pledge.Wpath, nil},
	} {
		t.when(form.needs, c.Number, append(form.tests, seccomp.Masked(flags, calls.Creating, 0))...)
		t.when(form.needs|pledge.Cpath, c.Number, form.tests...)
	}
}

func (t table) attributes(c calls.Call) {
	var lookup pledge.Promises
	if c.NamesFile() {
		lookup = pledge.Rpath
	}
	if c.Kind == calls.Utimens {
		t.when(pledge.Fattr, c.Number, seccomp.Null(c.From.Path.Index())...)
	}
	if c.Kind != calls.Chown {
		t.allow(lookup|pledge.Fattr, c.Number)
		return
	}
	const unchanged = ^uint32(0)
	for _, user := range [...]uint32{unchanged, uint32(os.Geteuid())} {
		for _, group := range [...]uint32{unchanged, uint32(os.Getegid())} {
			t.when(lookup|pledge.Fattr, c.Number, seccomp.Is(c.Rest.Index(), user), seccomp.Is(c.Rest.Index()+1, group))
		}
	}
	t.allow(lookup|pledge.Chown, c.Number)
}
