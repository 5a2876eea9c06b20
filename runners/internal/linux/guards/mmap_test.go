//go:build linux

package guards

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func init() { children["map"] = mapEveryWay }

func mapEveryWay([]string) {
	const executable = unix.PROT_READ | unix.PROT_EXEC
	try := func(key string, fd, protection, flags int) {
		content, err := unix.Mmap(fd, 0, 3, protection, unix.MAP_PRIVATE|flags)
		if err != nil {
			say(key, err)
		} else {
			say(key, fmt.Sprintf("%q", content))
		}
	}
	open := func(name string) int { return must(unix.Open(name, unix.O_RDONLY, 0)) }
	try("allowed", open("yes/file"), executable, 0)
	try("denied", open("own/file"), executable, 0)
	try("by a link", open("link"), executable, 0)
	try("as data", open("own/file"), unix.PROT_READ, 0)
	try("anonymous", open("own/file"), executable, unix.MAP_ANONYMOUS)
	try("itself", open("/proc/self/exe"), executable, 0)
	try("closed", 999, executable, 0)
	memory := must(unix.MemfdCreate("code", 0))
	must(unix.Write(memory, []byte("jit")))
	try("memory file", memory, executable, 0)
}

// mappingOnly lets a program map the system's libraries, and the files in one folder.
func (f fixture) mappingOnly(name string) fixture {
	return f.with(fmt.Sprintf(`(version 1)(allow default)(deny file-map-executable)(import "system.sb")
		(allow file-map-executable (subpath %q))`, f.path(name)))
}

func TestMappingAFileAsExecutable(t *testing.T) {
	f := newFixture(t)
	check(os.Symlink("own/file", f.path("link")))
	want := outcomes{
		"allowed": `"yes"`, "denied": `"own"`, "by a link": `"own"`, "as data": `"own"`,
		"anonymous": `"\x00\x00\x00"`, "itself": `"\x7fEL"`, "closed": "EBADF", "memory file": `"jit"`,
	}
	if f.expect(unconfined, child("map"), nil)["allowed"] == "EPERM" {
		t.Skip("the temporary folder is mounted noexec")
	}
	f.expect(exact, child("map"), want)

	want["denied"], want["by a link"] = "EPERM", "EPERM"
	limited := f.mappingOnly("yes")
	limited.expect(exact, append([]string{"--log", "log"}, child("map")...), want)
	log := string(must(os.ReadFile(f.path("log"))))
	if !strings.Contains(log, "(deny file-map-executable)") || !strings.Contains(log, f.path("own/file")) {
		t.Errorf("the log does not name the rule and the file:\n%s", log)
	}
	// The outer filter does not trap mmap, so the tracer carries it.
	f.expect(exact, limited.under(exact, child("map")), want)

	tool := filepath.Join(testenv.Bin(t), "sandwitness-exec")
	r := f.start(append([]string{tool, "--enforce", kernel, "-p", limited.profile}, child("map")...))
	if r.status == 0 || len(r.said) > 0 || !strings.Contains(r.stderr, "file-map-executable") {
		t.Errorf("kernel mode cannot hold the rule, and must say so: %+v", r)
	}
}

func TestADeniedLibraryIsNotLoaded(t *testing.T) {
	gcc, f := testenv.Program(t, "gcc"), newFixture(t)
	const source = `#include <unistd.h>
		__attribute__((constructor)) static void start(void) { write(1, "library=ran\n", 12); }`
	check(os.WriteFile(f.path("library.c"), []byte(source), 0o644))
	f.expect(unconfined, []string{gcc, "-shared", "-fPIC", "-o", "own/library.so", "library.c"}, nil)
	preloading := []string{"env", "LD_PRELOAD=" + f.path("own/library.so"), "echo", "program=ran"}
	f.mappingOnly("own").expect(exact, preloading, outcomes{"library": "ran", "program": "ran"})
	f.mappingOnly("yes").expect(exact, preloading, outcomes{"library": "", "program": "ran"})
}
