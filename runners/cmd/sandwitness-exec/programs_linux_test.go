package main_test

import (
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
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
	{"substitution", "bash", "bash", `paste <(cat public) <(echo two); echo three | tee >(tr a-z A-Z) >/dev/null | cat`},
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
