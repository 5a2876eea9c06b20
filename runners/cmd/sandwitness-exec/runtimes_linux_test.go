package main_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// threadsInC makes the C library tidy its heaps, signal a thread and buffer stdout.
// The prctl is the one with which Rust's rustix starts.
const threadsInC = `#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
static void handle(int signal) {}
static void *work(void *unused) {
	void *blocks[64];
	for (int i = 0; i < 64; i++) blocks[i] = malloc(100000);
	for (int i = 64; i--;) free(blocks[i]);
	raise(SIGUSR1);
	return 0;
}
int main() {
	char auxv[512];
	prctl(0x41555856, auxv, sizeof auxv, 0, 0);
	signal(SIGUSR1, handle);
	pthread_t thread;
	pthread_create(&thread, 0, work, 0);
	pthread_join(thread, 0);
	puts("started");
}`

const threadsInRust = `fn main() {
	std::thread::available_parallelism().unwrap();
	std::thread::spawn(|| println!("started")).join().unwrap();
}`

const threadsInGo = `package main
import ("fmt"; "runtime")
func main() { go func() { for {} }(); runtime.GC(); fmt.Println("started") }`

// withFewFiles gives runtimes a limit on open files that they try to raise.
func withFewFiles(args []string) []string {
	return append([]string{"sh", "-c", `ulimit -Sn 256; exec "$@"`, "sh"}, args...)
}

func TestCompiledProgramsStartWithStdioAlone(t *testing.T) {
	for _, c := range []struct{ compiler, file, source string }{
		{"gcc -pthread", "main.c", threadsInC},
		{"gcc -pthread -static", "main.c", threadsInC},
		{"musl-gcc", "main.c", threadsInC},
		{"musl-gcc -static", "main.c", threadsInC},
		{"rustc", "main.rs", threadsInRust},
		{"go build", "main.go", threadsInGo},
	} {
		t.Run(c.compiler, func(t *testing.T) {
			w := newWorkspace(t)
			program := w.compile(c.file, c.source, strings.Fields(c.compiler)...)
			w.prints("started\n", withFewFiles(w.pledged("stdio", program)))
			w.prints("started\n", withFewFiles(w.pledged("stdio rpath", "--unveil", "r:public", program)))
		})
	}
}

func TestInterpretersStartWithTheirUsualPromises(t *testing.T) {
	for _, c := range []struct{ promises, program, option, script string }{
		{"stdio rpath", python, "-BIc", "import threading; threading.Thread(target=print, args=['started']).start()"},
		{"stdio rpath", "perl", "-e", `use threads; threads->create(sub { print "started" })->join`},
		{"stdio rpath prot_exec", "node", "-e", `new (require("worker_threads").Worker)("console.log('started')", {eval: true})`},
	} {
		t.Run(c.program, func(t *testing.T) {
			w := newWorkspace(t)
			w.prints("started", withFewFiles(w.pledged(c.promises, testenv.Program(t, c.program), c.option, c.script)))
		})
	}
}

func TestWhatARuntimeTriesUnaskedGainsNothing(t *testing.T) {
	w := newWorkspace(t)
	try := w.compile("try.c", `#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
	struct rlimit limit = {20, 20};
	struct stat status;
	errno = 0;
	switch (argv[1][0]) {
	case 'r': open(argv[2], O_RDONLY); break;
	case 'w': open(argv[2], O_WRONLY); break;
	case 's': stat(argv[2], &status); break;
	case 'f': setrlimit(RLIMIT_NOFILE, &limit); break;
	case 'c': setrlimit(RLIMIT_CORE, &limit); break;
	case 'k': syscall(SYS_tkill, getppid(), 0); break;
	case 'a': prctl(PR_SET_CHILD_SUBREAPER, 1); break;
	}
	printf("%m\n");
}`, "gcc")
	w.prints("No such file", w.pledged("stdio", try, "read", "/proc/self/maps"))
	w.prints("Success", w.pledged("stdio rpath", try, "read", "/proc/self/maps"))
	w.prints("No such file", w.pledged("stdio wpath", try, "stat", w.dir))
	w.prints("not permitted", w.pledged("stdio", try, "files"))
	w.prints("Success", w.pledged("stdio proc", try, "files"))
	w.prints("Success", w.pledged("stdio proc", try, "adopt"))
	w.prints("Success", w.pledged("stdio", try, "read", "/dev/urandom"))
	w.aborts(w.pledged("stdio wpath", try, "stat", "public"))
	for _, args := range []string{"read /proc/self/environ", "write /proc/self/maps", "stat .", "core", "kill", "adopt"} {
		w.aborts(w.pledged("stdio", append([]string{try}, strings.Fields(args)...)...))
	}
}

func TestCreatingAFileNeedsNoReading(t *testing.T) {
	needPlainShellTools(t)
	for _, c := range []struct{ promises, command string }{
		{"stdio wpath cpath", `sh|-c|echo >"$0"`},
		{"stdio wpath cpath", "tee"},
		{"stdio wpath cpath fattr", "touch"},
		{"stdio cpath", "mkdir"},
	} {
		w := newWorkspace(t)
		confined := func(letters, name string) []string {
			args := append([]string{"--unveil", letters + ":private"}, strings.Split(c.command, "|")...)
			return w.pledged(c.promises, append(args, name)...)
		}
		for _, name := range []string{"private/relative", w.path("private/absolute")} {
			for _, pwd := range []string{"", w.dir} {
				cmd := w.command(confined("wc", name)...)
				cmd.Env = append(cmd.Env, "PWD="+pwd)
				if got := w.finish(cmd); got != (outcome{}) {
					t.Errorf("%s %s: %+v", c.command, name, got)
				}
				w.must(os.Remove(w.path(strings.TrimPrefix(name, w.dir))))
			}
		}
		if got := w.run(confined("w", "private/new")...); !strings.Contains(got.stderr, `lacks the letter "c"`) {
			t.Errorf("%s without the letter c: %+v", c.command, got)
		}
		if got := w.run(confined("wc", "outside")...); got.status == 0 {
			t.Errorf("%s outside what is unveiled: %+v", c.command, got)
		}
	}
}
