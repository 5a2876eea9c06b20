package main_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const python = "/usr/bin/python3"

func (w *workspace) pledged(promises string, args ...string) []string {
	return append([]string{w.tool, "--promises", promises}, args...)
}

func (w *workspace) prints(want string, args []string) {
	w.Helper()
	if got := w.run(args...); got.status != 0 || !strings.Contains(got.stdout, want) {
		w.Errorf("%q: got %+v, want %q", args[1:], got, want)
	}
}

func (w *workspace) aborts(args []string) {
	w.Helper()
	cmd := w.command(args...)
	got := w.finish(cmd)
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() || status.Signal() != syscall.SIGABRT {
		w.Errorf("%q: got %+v, want SIGABRT", args[1:], got)
	}
}

func isBusybox(t *testing.T, name string) bool {
	program, _ := filepath.EvalSymlinks(testenv.Program(t, name))
	return filepath.Base(program) == "busybox"
}

func needPlainShellTools(t *testing.T) {
	if os.Getuid() != 0 && isBusybox(t, "sh") {
		testenv.Missing(t, "sh is busybox's, which needs the promises id and rpath to start unless root runs it")
	}
}

func TestProgramsNeedEachOfTheirPromises(t *testing.T) {
	for _, c := range []struct {
		promises     string
		args         []string
		file, output string
	}{
		{"stdio rpath", []string{"cat", "public"}, "", "open\n"},
		{"stdio rpath", []string{"ls", "private"}, "", "note\n"},
		{"stdio rpath", []string{"grep", "-r", "hid", "private"}, "", "private/note:hidden\n"},
		{"stdio rpath", []string{"sed", "s/open/shut/", "public"}, "", "shut\n"},
		{"stdio rpath wpath cpath fattr", []string{"sed", "-i", "s/open/shut/", "public"}, "public", "shut\n"},
		{"stdio rpath wpath cpath", []string{"sort", "-o", "out", "public", "key.secret"}, "out", "hidden\nopen\n"},
		{"stdio rpath wpath cpath getpw", []string{"tar", "cf", "out", "private"}, "out", "hidden\n"},
		{"stdio rpath wpath cpath fattr", []string{"gzip", "public"}, "public.gz", "public\x00"},
		{"stdio rpath wpath cpath", []string{python, "-BISc", "open('out', 'w').write(open('public').read())"}, "out", "open\n"},
	} {
		t.Run(strings.Join(c.args[:2], " "), func(t *testing.T) {
			args := append([]string{"--", testenv.Program(t, c.args[0])}, c.args[1:]...)
			if isBusybox(t, c.args[0]) {
				testenv.Missing(t, c.args[0]+" is busybox's, which makes other calls than GNU's")
			}
			w := newWorkspace(t)
			got := w.run(w.pledged(c.promises, args...)...)
			if c.file != "" && got.status == 0 {
				content, err := os.ReadFile(w.path(c.file))
				w.must(err)
				got.stdout = string(content)
			}
			if got.status != 0 || !strings.Contains(got.stdout, c.output) {
				t.Fatalf("got %+v, want %q", got, c.output)
			}
			promises := strings.Fields(c.promises)
			for i := range promises {
				w := newWorkspace(t)
				w.aborts(w.pledged(strings.Join(slices.Delete(slices.Clone(promises), i, i+1), " "), args...))
			}
		})
	}
}

func TestADynamicProgramStartsAndGainsNothing(t *testing.T) {
	needPlainShellTools(t)
	w := newWorkspace(t)
	w.prints("hello\n", w.pledged("stdio", "--", "echo", "hello"))
	w.prints("open\n", w.pledged("stdio rpath", "--unveil", "r:public", "--", "cat", "public"))

	// The loader reads the second, but the program may not.
	for _, file := range []string{"key.secret", "/etc/ld.so.cache"} {
		w.aborts(w.pledged("stdio", "--", "cat", file))
		got := w.run(w.pledged("stdio rpath", "--unveil", "r:public", "--", "cat", file)...)
		if got.status != 1 || got.stdout != "" || !strings.Contains(got.stderr, "No such file") {
			t.Errorf("%s is not hidden: %+v", file, got)
		}
	}
}

func TestAStaticProgramStartsAndGainsNothing(t *testing.T) {
	gcc, w := testenv.Program(t, "gcc"), newWorkspace(t)
	w.write("link.c", `#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
	char name[4096] = "nothing";
	readlink(argv[1], name, sizeof name - 1);
	puts(name);
}`)
	if got := w.run(gcc, "-static", "-o", "static", "link.c"); got.status != 0 {
		t.Fatalf("gcc: %+v", got)
	}
	w.prints("nothing\n", w.pledged("stdio", "--", "./static", "/proc/self/exe"))
	w.prints(w.path("static"), w.pledged("stdio rpath", "--", "./static", "/proc/self/exe"))
	w.aborts(w.pledged("stdio", "--", "./static", "/proc/self/cwd"))
}

func TestExecutableMemoryNeedsItsPromise(t *testing.T) {
	testenv.Program(t, python)
	w := newWorkspace(t)
	for _, backing := range []string{"-1", "os.open(sys.executable, os.O_RDONLY)"} {
		mapping := func(promises, protection string) []string {
			return w.pledged(promises, "--", python, "-BISc",
				"import mmap, os, sys; mmap.mmap("+backing+", 4096, mmap.MAP_PRIVATE, "+protection+"); print('mapped')")
		}
		w.prints("mapped", mapping("stdio rpath", "mmap.PROT_READ"))
		w.prints("mapped", mapping("stdio rpath prot_exec", "mmap.PROT_READ | mmap.PROT_EXEC"))
		w.aborts(mapping("stdio rpath", "mmap.PROT_READ | mmap.PROT_EXEC"))
	}
}

func TestChildrenKeepPromisesAndUnveil(t *testing.T) {
	needPlainShellTools(t)
	w := newWorkspace(t)
	const promises = "stdio rpath proc exec"
	w.prints("open\n134\n", w.pledged(promises, "--", "sh", "-c", "cat public; mkdir made; echo $?"))
	if _, err := os.Stat(w.path("made")); !os.IsNotExist(err) {
		t.Errorf("a child made a directory without cpath: %v", err)
	}
	cat := testenv.Program(t, "cat")
	w.prints("open\n1\n", w.pledged(promises, "--unveil", "r:public", "--unveil", "rx:"+cat, "--",
		"sh", "-c", `"$0" public key.secret; echo $?`, cat))
	w.aborts(w.pledged("stdio rpath exec", "--", "sh", "-c", "cat public; echo $?"))
}

func TestOurOwnProgramKeepsPromisesToo(t *testing.T) {
	w := newWorkspace(t)
	w.write("broken.sb", "(")
	nested := []string{"--", w.tool, "-f", "broken.sb", "true"}
	w.aborts(w.pledged("stdio", nested...))
	if got := w.run(w.pledged("stdio rpath proc exec", nested...)...); !strings.Contains(got.stderr, "unbalanced") {
		t.Errorf("with rpath it did not read the profile: %+v", got)
	}
}

func TestAScriptWithNoInterpreterLineKeepsPromises(t *testing.T) {
	needPlainShellTools(t)
	w := newWorkspace(t)
	w.write("script", "echo started; echo > made\n")
	w.must(os.Chmod(w.path("script"), 0o700))
	w.prints("started\n", w.pledged("stdio rpath wpath cpath", "--", "./script"))
	w.aborts(w.pledged("stdio rpath", "--", "./script"))
}
