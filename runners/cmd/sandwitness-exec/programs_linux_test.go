package main_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/containertest"
)

var realPrograms = []struct{ name, needs, shell, script string }{
	{"git", "git", "sh", `
export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
git config --global user.name test; git config --global user.email test@example.com
git init -q -b main origin; cp public origin; ln -s public origin/link
git -C origin add .; git -C origin commit -m first
git clone -q origin linked; git clone -q "file://$PWD/origin" packed
for clone in linked packed; do
	echo more >>$clone/public; git -C $clone commit -am second; git -C $clone fsck; git -C $clone log --stat
done`},
	{"go", "go", "sh", `
echo 'package main; func main() { println("built") }' >main.go
CGO_ENABLED=0 GOTOOLCHAIN=local go build -o built main.go; ./built 2>&1`},
	{"gcc", "gcc", "sh", `
printf '#include <stdio.h>\nint main(void) { puts("built"); }\n' >main.c
gcc -o built main.c; ./built`},
	{"python", "python3", "sh", `python3 - <<'END'
import concurrent.futures, pathlib, subprocess
def work(n):
    pathlib.Path(f"{n}.txt").write_text(str(n * n))
    return subprocess.check_output(["cat", f"{n}.txt"])
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    print(list(pool.map(work, range(32))))
END`},
	{"node", "node", "sh", `node - <<'END'
const fs = require("fs/promises"), { execFileSync } = require("child_process");
const names = ["a", "b", "c", "d"];
Promise.all(names.map(name => fs.writeFile(name, name))).then(async () => {
  console.log(execFileSync("cat", names).toString(), await fs.readdir("."));
});
END`},
	{"tar", "tar", "sh", `
mkdir -p tree/deep out; cp public tree/deep/file; chmod 640 tree/deep/file; touch -t 200102030405 tree/deep/file
ln tree/deep/file tree/hard; ln -s deep/file tree/soft
tar -czf tree.tgz tree; tar -xzf tree.tgz -C out; cd out/tree
stat -c '%n %a %h %Y' deep/file hard; readlink soft; cat soft`},
	{"sed", "sed", "sh", `chmod 640 public; sed -i s/open/edited/ public; cat public; stat -c %a public; echo *`},
	{"pipelines", "dash", "dash", `for i in $(seq 100); do echo "line $i" | tr a-z A-Z | cat; done`},
	{"fifo", "mkfifo", "sh", `mkfifo fifo; cat public >fifo & cat fifo; wait; cat fifo & echo back >fifo; wait`},
	{"killed reader", "timeout", "sh", `
mkfifo fifo.in; for i in 1 2 3; do timeout 0.1 cat fifo.in || true; echo $i >fifo.in & sleep 0.1; timeout 60 cat fifo.in; wait; done`},
	{"unbuffered", "python3", "sh", `
python3 -u -c 'import subprocess, sys; subprocess.Popen(["sleep", "0.2"]); sys.stdout.write("x" * 10**6)' | (sleep 1; wc -c)`},
	{"substitution", "bash", "bash", `paste <(cat public) <(echo two); echo three | tee >(tr a-z A-Z) >/dev/null | cat`},
	{"ssh-agent", "ssh-agent", "sh", `
printf 'me:x:%s:%s::%s:/bin/sh\n' $(id -u) $(id -g) "$PWD" >passwd; echo "me:x:$(id -g):" >group
export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=$PWD/passwd NSS_WRAPPER_GROUP=$PWD/group
ssh-keygen -q -t ed25519 -N '' -C comment -f key; cp "$(command -v ssh-agent)" agent
eval "$(./agent -s)" >/dev/null; trap './agent -k >/dev/null' EXIT
ssh-add -q key; ssh-add -l | cut -d' ' -f3-; ssh-add -T key.pub; echo signed`},
	{"gpg-agent", "gpg-agent", "sh", `
export GNUPGHOME=$PWD/gnupg; mkdir -m 700 gnupg; trap 'gpgconf --kill all' EXIT; exec 2>/dev/null
gpg --batch --passphrase '' --quick-generate-key test ed25519; gpg --batch --sign public; gpg --batch --decrypt public.gpg`},
	{"strace", "strace", "sh", `
strace -f -qq -e trace=unlinkat -e signal=none -o trace sh -c 'cp public copy; rm copy'; grep -o 'unlinkat.*' trace`},
	{"gdb", "gdb", "sh", `
echo 'int answer = 42; int main(void) { return 0; }' >main.c; gcc -g -o built main.c
gdb -q -batch -ex 'break main' -ex run -ex 'print answer' -ex continue ./built 2>&1 | grep -o '= 42\|exited normally'`},
	{"sanitizer", "gcc", "sh", `
cat >leak.c <<'END'
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static void handle(int signal) {}
static void *idle(void *unused) { for (;;) pause(); }
int main(void) {
	pthread_t thread;
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, 0);
	pthread_create(&thread, 0, idle, 0);
	for (int i = 0; i < 100; i++) if (!malloc(10)) return 2;
}
END
gcc -fsanitize=leak -pthread -o leak leak.c; ./leak 2>&1 | grep -o 'detected memory leaks'`},
}

func TestRealProgramsBehaveAsUnconfined(t *testing.T) {
	for _, program := range realPrograms {
		t.Run(program.name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, program.needs)
			// The first run leaves Go's runtime compiled for the second.
			free, bound := newWorkspace(t), newWorkspace(t)
			cache := bound.path("cache")
			bound.write("cache/.keep", "")
			free.write("cache/.keep", "")
			shell := []string{"env", "GOCACHE=" + cache, program.shell, "-ec"}
			want := free.run(append(shell, program.script)...)
			if want.status != 0 || want.stdout == "" {
				t.Fatalf("unconfined: %+v", want)
			}
			// The same run shows that the profile was in force.
			const denied = `if cat key.secret || cat private/note; then exit 9; fi 2>/dev/null; `
			if got := bound.run(bound.confined(append(shell, denied+strings.TrimSpace(program.script))...)...); got != want {
				t.Errorf("got %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestInAContainer(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs each real program again")
	}
	containertest.Rerun(t, "TestRealProgramsBehaveAsUnconfined", "TestAShellNeverMissesAFile", "TestDoctorTriesEachMode")
}

func TestDoctorTriesEachMode(t *testing.T) {
	w := newWorkspace(t)
	doctor := []string{filepath.Join(testenv.Bin(t), "sandwitness"), "doctor"}
	if got := w.run(doctor...); got.status != 0 || strings.Count(got.stdout, "yes  exact mode") != 3 {
		t.Errorf("got %+v", got)
	}
	// Without pidfd_getfd or sendmsg, the broker has no way to get at a socket.
	got := w.run(append(containertest.Prefix(t, unix.SYS_SENDMSG), doctor...)...)
	if strings.Contains(got.stdout, "yes  exact mode") || !strings.Contains(got.stdout, "yes  kernel mode") {
		t.Errorf("where the broker cannot work: %+v", got)
	}
}

func TestChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("a browser is slow")
	}
	w := newWorkspace(t)
	w.write("page.html", "<body><script>document.body.append(6 * 7)</script>")
	w.write("profile.sb", brokered+`(deny network-outbound (remote ip))`)
	got := w.run(append(testenv.Offline(t), w.confined(testenv.Program(t, "chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
		"--disable-background-networking", "--user-data-dir="+w.path("data"), "--dump-dom", "file://"+w.path("page.html"))...)...)
	if got.status != 0 || !strings.Contains(got.stdout, "</script>42") {
		t.Errorf("got %+v", got)
	}
}
