package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// closed runs installed programs, and has no rule on terminals, /dev/shm or /proc/PID.
const closed = `(version 1)(deny default)(import "system.sb")
(allow process-fork process-exec file-read-metadata)
(allow file-read* (subpath "/usr" "/opt" "/etc" "/proc/self") (literal "/proc/meminfo" "/proc/stat"))
(allow file-read* file-write* (subpath (param "WORK")))`

const ownPart = `(import "builtin:common/own")`

// attempts is Python with a function that prints whether the sandbox lets something be done.
const attempts = `import ctypes, os, sys
libc = ctypes.CDLL(None, use_errno=True)
libc.sem_open.restype = ctypes.c_long
def call(name, *args):
    if getattr(libc, name)(*[a.encode() if isinstance(a, str) else a for a in args]) == (0 if name == "sem_open" else -1):
        raise OSError(ctypes.get_errno(), name)
def attempt(action, *args):
    try:
        action(*args)
        print("yes", end=" ", flush=True)
    except PermissionError:
        print("no", end=" ", flush=True)
    except ProcessLookupError:
        print("ended", end=" ", flush=True)
`

func (w *workspace) python(rules, script string, args ...string) []string {
	w.Helper()
	testenv.Program(w.T, "/usr/bin/python3")
	return append([]string{w.tool, "-p", closed + rules, "-D", "WORK=" + w.dir, "/usr/bin/python3", "-c", attempts + script}, args...)
}

func (w *workspace) answers(want string, args []string) {
	w.Helper()
	if got := w.run(args...); strings.TrimSpace(got.stdout) != want || got.status != 0 {
		w.Errorf("want %q, got %+v", want, got)
	}
}

// outsideTerminal makes a pseudo-terminal that is not the sandbox's.
func (w *workspace) outsideTerminal() (number int) {
	w.Helper()
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	w.must(err)
	w.Cleanup(func() { unix.Close(master) })
	w.must(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	number, err = unix.IoctlGetInt(master, unix.TIOCGPTN)
	w.must(err)
	return number
}

// sharedName returns a name that is this test's alone, and removes the objects that start with it.
func (w *workspace) sharedName() string {
	name := fmt.Sprintf("sandwitness-%d-%s-", os.Getpid(), strings.ReplaceAll(w.Name(), "/", "-"))
	w.Cleanup(func() {
		entries, _ := os.ReadDir("/dev/shm")
		for _, entry := range entries {
			if strings.HasPrefix(strings.TrimPrefix(entry.Name(), "sem."), name) {
				os.Remove("/dev/shm/" + entry.Name())
			}
		}
	})
	return name
}

func TestOwnTerminals(t *testing.T) {
	w := newWorkspace(t)
	number := w.outsideTerminal()
	const script = `
def make():
    master, terminal = os.openpty()
    os.write(os.open(os.ttyname(terminal), os.O_RDWR), b"x")
    assert os.read(master, 1) == b"x"
attempt(make)
attempt(os.open, sys.argv[1], os.O_RDONLY | os.O_NOCTTY)
attempt(os.open, sys.argv[1], os.O_WRONLY | os.O_NOCTTY)`
	for rules, want := range map[string]string{
		"":                            "no no no",
		ownPart:                       "yes no no",
		ownPart + "(deny pseudo-tty)": "no no no",
		`(allow pseudo-tty)(allow file* (extension "com.apple.sandbox.pty"))`: "yes no no",
		`(allow pseudo-tty)(allow file* (regex #"^/dev/ttys[0-9]+"))`:         "yes yes yes",
		fmt.Sprintf(`(allow file-read* (literal "/dev/ttys%03d"))`, number):   "no yes no",
	} {
		w.answers(want, w.python(rules, script, "/dev/pts/"+strconv.Itoa(number)))
	}
}

// The next terminal takes the number of one that has ended, and the next file its name.
func TestOwnershipEndsWithTheThing(t *testing.T) {
	w := newWorkspace(t)
	memory := "/dev/shm/" + w.sharedName()
	args := w.python(ownPart, `
for fd in os.openpty(): os.close(fd)
os.close(os.open(sys.argv[1], os.O_CREAT))
open("made", "w").close()
for path in sys.stdin.read().split(): attempt(os.open, path, os.O_RDONLY | os.O_NOCTTY)`, memory)
	cmd := w.command(args...)
	var stdout strings.Builder
	cmd.Stdout = &stdout
	stdin, err := cmd.StdinPipe()
	w.must(err)
	w.must(cmd.Start())
	w.eventually("both were made", func() bool { _, err := os.Stat(w.path("made")); return err == nil })
	w.must(os.Remove(memory))
	w.must(os.WriteFile(memory, nil, 0o600))
	fmt.Fprintf(stdin, "%s /dev/pts/%d", memory, w.outsideTerminal())
	stdin.Close()
	if w.wait(cmd); stdout.String() != "no no " {
		t.Errorf("got %q", stdout.String())
	}
}

func TestTerminalPrograms(t *testing.T) {
	testenv.Program(t, "tmux")
	testenv.Program(t, "script")
	w := newWorkspace(t)
	rules := closed + ownPart + `(allow network* (subpath (param "WORK")))`
	w.answers("/dev/pts\r\n/dev/pts", []string{w.tool, "-p", rules, "-D", "WORK=" + w.dir, "sh", "-c", `
		export SHELL=/bin/sh LANG=C.UTF-8
		script -qec 'dirname $(tty)' /dev/null
		tmux -S socket -f /dev/null new -d 'dirname $(tty) >seen; tmux -S socket wait -S done; cat' \; wait done \; kill-server
		cat seen`})
}

func TestOwnSharedMemory(t *testing.T) {
	w := newWorkspace(t)
	name := w.sharedName()
	w.must(os.WriteFile("/dev/shm/"+name+"theirs", nil, 0o600))
	w.must(os.WriteFile("/dev/shm/sem."+name+"theirs", make([]byte, 32), 0o600))
	w.answers("[1, 2] 7 no no no no no no no no", w.python(ownPart, `
import multiprocessing
from multiprocessing.shared_memory import SharedMemory
with multiprocessing.get_context("fork").Pool(2) as pool, multiprocessing.Lock():
    print(pool.map(abs, [-1, -2]), end=" ", flush=True)
ours = SharedMemory(sys.argv[1] + "ours", True, 1)
if os.fork() == 0:
    again = SharedMemory(ours.name)
    again.buf[0] = 7
    os._exit(0)
os.wait()
print(ours.buf[0], end=" ")
theirs, mine = "/dev/shm/" + sys.argv[1] + "theirs", "/dev/shm/" + ours.name
attempt(os.open, theirs, os.O_RDONLY)
attempt(os.open, theirs, os.O_WRONLY | os.O_CREAT)
attempt(os.unlink, theirs)
attempt(os.link, theirs, mine + "2")
attempt(os.rename, theirs, mine + "2")
attempt(os.rename, mine, theirs)
attempt(call, "sem_open", sys.argv[1] + "theirs", 0)
attempt(os.listdir, "/dev/shm")
ours.unlink()`, name))
}

func TestSharedMemoryByName(t *testing.T) {
	const files = `(allow file-read* file-write* (subpath "/dev/shm"))`
	// Each makes the memory "a" and "b", and then the semaphores "a" and "b".
	for i, c := range []struct{ rules, want string }{
		{"", "no no no no"},
		{files, "yes yes yes yes"},
		{"(allow ipc-posix-shm)", "yes yes no no"},
		{"(allow ipc-posix-sem)", "no no yes yes"},
		{`(allow ipc-posix* (ipc-posix-name "/NAMEa"))`, "yes no yes no"},
		{`(allow ipc-posix* (ipc-posix-name-regex #"^/NAME[b-z]$"))`, "no yes no yes"},
		{`(allow ipc*)(deny ipc-posix-sem-create (ipc-posix-name-prefix "NAMEa"))`, "yes yes no yes"},
		{files + `(deny ipc-posix*)(allow ipc-posix* (ipc-posix-name-regex #"b$"))`, "no yes no yes"},
		{`(allow ipc*)(deny file-write* (literal "/dev/shm/NAMEb"))`, "yes no yes yes"},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			w := newWorkspace(t)
			name := w.sharedName()
			w.answers(c.want, w.python(strings.ReplaceAll(c.rules, "NAME", name), `
for function in "shm_open", "sem_open":
    for end in "ab": attempt(call, function, "/" + sys.argv[1] + end, os.O_CREAT | os.O_RDWR, 0o600, 1)`, name))
		})
	}
}

func TestSystemVMemoryNeedsARule(t *testing.T) {
	w := newWorkspace(t)
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 1, 0o600)
	w.must(err)
	t.Cleanup(func() { _, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) })
	const script = `attempt(call, "shmat", int(sys.argv[1]), None, 0)`
	w.answers("no", w.python(ownPart, script, strconv.Itoa(id)))
	w.answers("yes", w.python("(allow ipc-sysv-shm)", script, strconv.Itoa(id)))
}

func TestOwnProcesses(t *testing.T) {
	testenv.Program(t, "ps")
	testenv.Program(t, "pgrep")
	w := newWorkspace(t)
	outside := exec.CommandContext(t.Context(), "sleep", "1000")
	w.must(outside.Start())
	t.Cleanup(func() { _ = outside.Wait() })
	// The last two processes are the broker, and the launcher that started it.
	want := "python3 sleep ps True " + strings.Repeat("yes ", 9) + strings.TrimSpace(strings.Repeat("ended ended no no no no no no no ", 3))
	args := w.python(ownPart, `
import subprocess
child = subprocess.Popen(["sleep", "1000"])
seen = subprocess.check_output(["ps", "-eo", "comm="], text=True).split()
print(*sorted(seen, key=["python3", "sleep", "ps"].index), int(subprocess.check_output(["pgrep", "sleep"])) == child.pid, end=" ")
for pid in child.pid, sys.argv[1], os.getppid(), int(open("launcher").read()):
    for name in "stat", "cmdline", "environ", "maps", "fd", f"task/{pid}/cmdline": attempt(os.open, f"/proc/{pid}/{name}", os.O_RDONLY)
    for name in "cwd", "root", "fd/1": attempt(os.readlink, f"/proc/{pid}/{name}")
child.kill()`, strconv.Itoa(outside.Process.Pid))
	w.answers(want, append([]string{"sh", "-c", `echo $$ >launcher; exec "$@"`, "sh"}, args...))
}

func TestNestedSandboxOwnsOnlyWhatItMade(t *testing.T) {
	w := newWorkspace(t)
	inner := w.python(ownPart, `
for path in sys.argv[2:]: attempt(os.open, path, os.O_RDONLY | os.O_NOCTTY)
attempt(os.open, sys.argv[1], os.O_CREAT)`)
	w.answers("no no ended yes yes", w.python(ownPart+fmt.Sprintf("(allow file-read* (literal %q))", w.tool), `
import subprocess
name = "/dev/shm/" + sys.argv[1]
os.open(name + "outer", os.O_CREAT, 0o600)
subprocess.check_call(sys.argv[2:] + [name + "inner", name + "outer", os.ttyname(os.openpty()[1]), f"/proc/{os.getpid()}/cmdline"])
attempt(os.unlink, name + "inner")`, append([]string{w.sharedName()}, inner...)...))
}

func TestKernelModeOwnsNothing(t *testing.T) {
	w := newWorkspace(t)
	kernel := func(rules string) []string {
		args := w.python(rules, `attempt(os.open, "/dev/shm/" + sys.argv[1], os.O_CREAT)`, w.sharedName())
		return append([]string{w.tool, "--enforce", "kernel"}, args[1:]...)
	}
	w.answers("no", kernel(ownPart))
	got := w.run(kernel(`(deny file-write-data (extension "sandwitness.own"))`)...)
	if got.status == 0 || !strings.Contains(got.stderr, "only the broker knows what the sandbox itself made") {
		t.Errorf("a deny that kernel mode cannot keep must stop the run: %+v", got)
	}
}
