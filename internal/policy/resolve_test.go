package policy

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	files := map[string]Vnode{"/": Directory, "/a": Directory, "/a/b": Directory, "/a/f": RegularFile}
	links := map[string]string{"/deep": "a/b", "/a/b/up": "../f", "/a/abs": "/deep", "/loop": "loop", "/dangling": "/a/new"}
	lookup := func(path string) (Vnode, string, error) {
		switch {
		case links[path] != "":
			return Symlink, links[path], nil
		case files[path] != 0:
			return files[path], "", nil
		case strings.HasPrefix(path, "/locked"):
			return 0, "", fs.ErrPermission
		default:
			return 0, "", fs.ErrNotExist
		}
	}
	tests := []struct {
		path   string
		follow bool
		want   string
		vnode  Vnode
		links  int
		err    error
	}{
		{"/", true, "/", Directory, 0, nil},
		{"/../a//./f", true, "/a/f", RegularFile, 0, nil},
		{"/deep/../f", true, "/a/f", RegularFile, 1, nil},
		{"/a/abs/up", true, "/a/f", RegularFile, 3, nil},
		{"/a/abs/up", false, "/a/b/up", Symlink, 2, nil},
		{"/deep/", false, "/a/b", Directory, 1, nil},
		{"/dangling", true, "/a/new", 0, 1, nil},
		{"/deep/x/./y", true, "/a/b/x/y", 0, 1, nil},
		{"/a/f/", true, "/a/f", 0, 0, ErrNotDirectory},
		{"/a/f/x", true, "/a/f/x", 0, 0, ErrNotDirectory},
		{"/loop", true, "/loop", 0, maxLinks, ErrTooManyLinks},
		{"/locked/x", true, "/locked/x", 0, 0, fs.ErrPermission},
		{"a", true, "a", 0, 0, ErrNotAbsolute},
	}
	for _, test := range tests {
		got := Resolve(test.path, test.follow, lookup)
		if got.Path != test.want || got.Vnode != test.vnode || got.Exists != (test.vnode != 0) ||
			len(got.Links) != test.links || !errors.Is(got.Err, test.err) {
			t.Errorf("%s: got %+v, want %+v", test.path, got, test)
		}
	}
}

func TestForeignMacOS(t *testing.T) {
	for path, want := range map[string]string{
		"/tmp/x":              "/private/tmp/x",
		"/var/../x":           "/private/x",
		"/Users/../etc/hosts": "/private/etc/hosts",
		"/tmpx/var":           "/tmpx/var",
	} {
		if got := Resolve(path, true, ForeignMacOS); got.Path != want || got.Exists || got.Err != nil {
			t.Errorf("%s: got %+v, want %s", path, got, want)
		}
	}
}
