package learn_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const python = "/usr/bin/python3"

// TestWhatChangesBetweenRunsReplays learns programs whose names, numbers and ports differ in each run.
func TestWhatChangesBetweenRunsReplays(t *testing.T) {
	py := func(code string) string { return "exec " + python + " -S -c '" + code + "'" }
	mktemps := func(dir string) string {
		return `f=$(mktemp ` + dir + `); echo a >$f; cat $f; d=$(mktemp -d ` + dir + `); echo b >$d/b; cat $d/b; rm -r $f $d`
	}
	// reset runs before each replay.
	for _, c := range []struct{ name, program, reset, script string }{
		{"git init", "git", "rm -rf .git", "git init -q; git rev-parse --git-dir"},
		{"git init again", "git", ":", "git init -q new; git -C new rev-parse --git-dir"},
		{"git commit", "git", "git init -q; echo $$ >>a", "git add a; git -c user.name=a -c user.email=a@a.test commit -qm a; git status -s; echo done"},
		{"fresh pyc", python, "echo 'print(1)' >m.py; rm -rf __pycache__", py("import m")},
		{"cached pyc", python, "test -e m.py || echo 'print(1)' >m.py", py("import m")},
		{"mktemp", "mktemp", ":", mktemps("")},
		{"mktemp in /tmp", "mktemp", ":", mktemps("/tmp/sandwitness-test.XXXXXXXX")},
		{"mktemp here", "mktemp", "touch .env", mktemps("-p .")},
		{"mktemp kept", "mktemp", ":", `f=$(mktemp -p .); echo a >$f; cat $f`},
		{"mkdtemp", python, ":", py(`
import tempfile
for where in None, ".":
    with tempfile.TemporaryDirectory(dir=where) as d, tempfile.NamedTemporaryFile(dir=where, prefix="job-", suffix=".txt"):
        print(open(d + "/a", "w").write("a"))`)},
		{"interfaces", python, ":", py(`import socket; print(socket.if_nameindex()[0])`)},
		{"terminal", python, ":", py(`
import os
master, slave = os.openpty()
os.write(os.open(os.ttyname(slave), os.O_RDWR | os.O_NOCTTY), b"a")
print(os.read(master, 1))`)},
		{"shared memory", python, ":", py(`
import multiprocessing
print(multiprocessing.get_context("fork").Lock().acquire())`)},
		{"sockets", python, ":", py(`
import os, socket, tempfile
with tempfile.TemporaryDirectory() as d:
    for family, address in (socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, d + "/s"), (socket.AF_UNIX, "\0test-%d" % os.getpid()):
        server = socket.socket(family); server.bind(address); server.listen()
        client = socket.socket(family); client.connect(server.getsockname()); client.send(b"a")
        print(server.accept()[0].recv(1))`)},
		{"a child's proc", python, ":", py(`
import subprocess
with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
    print(open("/proc/%d/stat" % child.pid).read().split()[0] == str(child.pid))`)},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, c.program)
			u := newUser(t)
			if err := os.WriteFile(u.root+"/script", []byte(c.script), 0o644); err != nil {
				t.Fatal(err)
			}
			const command = ` -e "$OUT/script"`
			want := u.must(c.reset + "\n" + `unset TMPDIR; sandwitness learn -o "$OUT/p.sb" -- sh` + command)
			profile := u.must(`cat "$OUT/p.sb"`)
			t.Log(profile)
			if found := regexp.MustCompile(`\*:\*|/pts/\d|/proc/\d|localhost:\d|tmp\.?\w{8}|test[.-]\w|pyc\.\d|/sem\.|learn-`).FindString(profile); found != "" {
				t.Errorf("the profile holds %q", found)
			}
			for _, replay := range []string{`unset TMPDIR; sandwitness exec -f "$OUT/p.sb" sh`, `A_TOKEN=x sandwitness app run "$OUT/p.sb"`} {
				if got := u.must(c.reset + "\n" + replay + command); got != want || want == "" {
					t.Errorf("%s printed %q, and the first run %q", replay, got, want)
				}
			}
		})
	}
}

func TestOnlyItsOwnThingsAreOpen(t *testing.T) {
	u := newUser(t)
	const script = ` -- sh -ec 'cat /proc/$$/cmdline; :'`
	u.must(`sandwitness learn -o "$OUT/p.sb"` + script + `; sandwitness exec -f "$OUT/p.sb"` + script)
	_, err := u.shell(`sandwitness exec -f "$OUT/p.sb" -- cat /proc/$$/cmdline; :`)
	if err == nil || !strings.Contains(err.Error(), "cmdline: Operation not permitted") {
		t.Errorf("reading the folder of a process outside the sandbox: %v", err)
	}
}

func TestALearnedServerIsKeptToThisMachine(t *testing.T) {
	testenv.Program(t, python)
	offline := strings.Join(testenv.Offline(t), " ")
	const program = python + ` -S -c '
from socket import *
for family, host, port in (AF_INET, "0.0.0.0", 4001), (AF_INET6, "::ffff:127.0.0.1", 4002), (AF_INET6, "::ffff:127.0.0.1", 0):
    server = socket(family); server.bind((host, port)); server.listen()
    socket(family).connect(server.getsockname())
    print(server.getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16))'`
	u := newUser(t)
	u.must(offline + ` sandwitness learn -o "$OUT/p.sb" -- ` + program)
	if got := u.must(offline + ` sandwitness exec -f "$OUT/p.sb" ` + program); strings.Count(got, "b'lo") != 3 {
		t.Errorf("the servers' interfaces are %s under\n%s", got, u.must(`cat "$OUT/p.sb"`))
	}
}
