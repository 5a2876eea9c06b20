//go:build linux

package guards

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func init() {
	children["deep"] = workDeepDown
	children["deep secret"] = reachDeepSecret
}

// descend makes and enters directories below the working one.
func descend(name string, depth int) {
	for range depth {
		if err := unix.Mkdir(name, 0o755); !errors.Is(err, unix.EEXIST) {
			check(err)
		}
		check(unix.Chdir(name))
	}
}

var longName = strings.Repeat("n", 200)

// longDepth of longName make a path that is more than twice what the kernel will give.
const longDepth = 50

func workDeepDown([]string) {
	top := must(unix.Open(".", unix.O_RDONLY, 0))
	descend("yes", 1)
	descend(longName, longDepth)
	for _, name := range []string{"file", "two\nlines", `back\012slash`, "odd (deleted)"} {
		key := strconv.Quote(name)
		say(key+" write", os.WriteFile(name, []byte("deep"), 0o644))
		sayContent(key+" read", name)
		fd := must(unix.Open(name, unix.O_RDONLY, 0))
		say(key+" fchmod", unix.Fchmod(fd, 0o600))
		sayContent(key+" reopen", fmt.Sprint("/proc/self/fd/", fd))
	}
	say("chmod", unix.Chmod("file", 0o640))
	say("symlink", unix.Symlink("../"+longName+"/file", "link"))
	sayContent("through link", "link")
	say("rename", unix.Rename("file", "../moved"))
	say("link", unix.Link("../moved", "linked"))
	say("unreadable", unix.Fchmod(must(unix.Open("unreadable", unix.O_CREAT|unix.O_WRONLY, 0)), 0o600))
	say("closed directory", errors.Join(unix.Mkdir("closed", 0), unix.Chmod("closed", 0o700)))
	say("fifo", errors.Join(unix.Mkfifo("fifo", 0o600), unix.Fchmod(must(unix.Open("fifo", unix.O_RDWR, 0)), 0o640)))
	unnamed := must(unix.Open(".", unix.O_TMPFILE|unix.O_RDWR, 0o600))
	say("unnamed", unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", unnamed), unix.AT_FDCWD, "named", unix.AT_SYMLINK_FOLLOW))
	say("move the tree", unix.Renameat(top, "yes/"+longName, top, "own/tree"))
	sayContent("after the move", "linked")
	check(unix.Fchdir(top))
	say("remove", os.RemoveAll("own/tree"))
}

func TestDeepTrees(t *testing.T) {
	for key, said := range alikeInEveryMode(t, nil, child("deep")) {
		if said != "ok" && said != "deep" {
			t.Errorf("unconfined, %s gives %s", key, said)
		}
	}
}

func reachDeepSecret([]string) {
	top := must(unix.Open(".", unix.O_RDONLY, 0))
	descend("yes", 1)
	descend(longName, longDepth)
	say("create", os.WriteFile("open", nil, 0o644))
	say("create secret", os.WriteFile("secret", nil, 0o644))
	say("rename to secret", unix.Rename("open", "secret"))
	say("through a link", errors.Join(unix.Symlink("secret", "link"), os.WriteFile("link", nil, 0o644)))
	fd := must(unix.Open("open", unix.O_RDONLY, 0))
	say("fchmod", unix.Fchmod(fd, 0o600))
	// What the broker remembers of these paths is now wrong.
	check(unix.Renameat(top, "yes/"+longName, top, "not/tree"))
	say("read after the move", second(os.ReadFile("open")))
	say("fchmod after the move", unix.Fchmod(fd, 0o644))
	say("list after the move", second(os.ReadDir(".")))
}

func TestDenialsHoldInDeepTrees(t *testing.T) {
	f := newFixture(t)
	secret := f.path("yes") + strings.Repeat("/"+longName, longDepth) + "/secret"
	f.profile = fmt.Sprintf("(version 1)(allow default)(deny file-write* (literal %q))(deny file-read-data file-write-mode (subpath %q))",
		secret, f.path("not"))
	f.expect(exact, child("deep secret"), outcomes{
		"create": "ok", "create secret": "EPERM", "rename to secret": "EPERM", "through a link": "EPERM", "fchmod": "ok",
		"read after the move": "EPERM", "fchmod after the move": "EPERM", "list after the move": "EPERM",
	})
}

func TestRealProgramsInADeepTree(t *testing.T) {
	f := newFixture(t)
	f.profile = trapEverything
	const script = `mkdir -p "$1" && chmod -R go-rx yes && echo "found=$(du yes | wc -l)" && rm -r yes`
	const depth = 300
	path := "yes" + strings.Repeat("/"+longName[:20], depth)
	f.expect(exact, []string{testenv.Program(t, "sh"), "-c", script, "sh", path}, outcomes{"found": strconv.Itoa(depth + 1)})
}
