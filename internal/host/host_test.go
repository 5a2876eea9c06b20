package host

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// tree makes real/{a.sb,b.sb}, search/b.sb, a FIFO and a link to real.
func tree(t *testing.T) string {
	t.Helper()
	dir := testenv.Dir(t)
	err := errors.Join(
		os.Mkdir(dir+"/real", 0o700),
		os.Mkdir(dir+"/search", 0o700),
		os.WriteFile(dir+"/real/a.sb", []byte("real/a.sb"), 0o600),
		os.WriteFile(dir+"/real/b.sb", []byte("real/b.sb"), 0o600),
		os.WriteFile(dir+"/search/b.sb", []byte("search/b.sb"), 0o600),
		syscall.Mkfifo(dir+"/fifo", 0o600),
		os.Symlink("real", dir+"/link"),
	)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestLookup(t *testing.T) {
	dir := tree(t)
	for path, want := range map[string]policy.Vnode{
		dir: policy.Directory, dir + "/real/a.sb": policy.RegularFile, dir + "/link": policy.Symlink,
		dir + "/fifo": policy.FIFO, os.DevNull: policy.CharacterDevice,
	} {
		if got, _, err := Lookup(path); got != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", path, got, err, want)
		}
	}
	if _, _, err := Lookup(dir + "/missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestLookupFor(t *testing.T) {
	dir := tree(t)
	for _, system := range []string{"linux", "macos", "openbsd"} {
		seenAs := policy.Resolve(dir, true, LookupFor(system)).Path
		got := policy.Resolve(dir+"/link/a.sb", true, LookupFor(system, dir))
		if got.Path != seenAs+"/real/a.sb" || got.Vnode != policy.RegularFile {
			t.Errorf("%s, in a real directory: got %+v", system, got)
		}
		want := seenAs + "/link/a.sb"
		if system == OS() {
			want = dir + "/real/a.sb"
		}
		if got := policy.Resolve(dir+"/link/a.sb", true, LookupFor(system, dir+"/li")); got.Path != want {
			t.Errorf("%s, outside one: got %s, want %s", system, got.Path, want)
		}
	}
	if got := policy.Resolve("/etc/hosts", true, LookupFor("macos")); got.Path != "/private/etc/hosts" {
		t.Errorf("got %+v", got)
	}
}

func TestFallbacksArePhysical(t *testing.T) {
	dir := tree(t)
	t.Chdir(dir + "/link")
	t.Setenv("HOME", dir+"/link/absent")
	t.Setenv("TMPDIR", "../search/")
	want := map[string]string{"HOME": dir + "/real/absent", "CWD": dir + "/real", "TMPDIR": dir + "/search"}
	if got := Fallbacks(); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	t.Setenv("HOME", "")
	if home, ok := Fallbacks()["HOME"]; ok {
		t.Errorf("without HOME, got %q", home)
	}
}

func TestReadPolicy(t *testing.T) {
	dir := tree(t)
	if err := os.Truncate(dir+"/real/a.sb", 2*MaxPolicyBytes); err != nil {
		t.Fatal(err)
	}
	if text, err := ReadPolicy(dir + "/real/a.sb"); len(text) != 4<<20+1 || err != nil {
		t.Errorf("read %d bytes, %v", len(text), err)
	}
	if _, err := ReadPolicy(dir); err == nil || !strings.Contains(err.Error(), "name the policy file") {
		t.Errorf("a directory gave %v", err)
	}
}

func TestImporter(t *testing.T) {
	dir := tree(t)
	from := dir + "/real/main.sb"
	find := Importer([]string{dir + "/absent", dir + "/search"})
	for name, want := range map[string]string{"a.sb": "real/a.sb", "b.sb": "search/b.sb", dir + "/real/b.sb": "real/b.sb"} {
		if file, text, err := find(from, name); file != filepath.Join(dir, want) || string(text) != want || err != nil {
			t.Errorf("%s: got %s, %q, %v", name, file, text, err)
		}
	}
	for _, name := range []string{"c.sb", "a.sb/c.sb", "system.sb"} {
		if _, _, err := find(from, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, name := range []string{"../fifo", dir} {
		if _, _, err := find(from, name); err == nil || !strings.Contains(err.Error(), "not a regular file") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, _, err := ImportSystem("a.sb"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the system's importer gave %v", err)
	}
}

func TestWellKnownDevicesHaveATypeOnEverySystem(t *testing.T) {
	for _, system := range []string{"linux", "macos", "openbsd"} {
		for path, want := range map[string]policy.Vnode{"/dev/null": policy.CharacterDevice, "/dev/tty": policy.TTY, "/dev/nothing": 0} {
			if got := policy.Resolve(path, true, LookupFor(system)).Vnode; got != want {
				t.Errorf("on %s, %s is %v, want %v", system, path, got, want)
			}
		}
	}
}
