package learn_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A user has a home with a key in it, and a project to work in.
type user struct {
	*testing.T
	root, bin string
}

func newUser(t *testing.T) user {
	u := user{t, testenv.Dir(t), testenv.Bin(t)}
	if err := os.MkdirAll(u.root+"/marjorie/project", 0o700); err != nil {
		t.Fatal(err)
	}
	u.must(`mkdir ~/.ssh "$TMPDIR" && echo secret > ~/.ssh/id_ed25519`)
	return u
}

func (u user) shell(script string) (string, error) {
	ctx, cancel := context.WithTimeout(u.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.WaitDelay = u.root+"/marjorie/project", time.Second
	cmd.Env = []string{"PATH=" + u.bin + ":" + os.Getenv("PATH"), "HOME=" + u.root + "/marjorie", "TMPDIR=" + u.root + "/tmp", "OUT=" + u.root, "CGO_ENABLED=0"}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", script, err, output, &stderr)
	}
	return string(output), err
}

func (u user) must(script string) string {
	u.Helper()
	output, err := u.shell(script)
	if err != nil {
		u.Fatal(err)
	}
	return output
}

func TestLearnThenReplay(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	defer server.Close()
	// result shows what the command made, and removes it.
	for _, c := range []struct{ name, program, setup, command, result string }{
		{"git", "git", "git init -q; touch a b c; git add a", "git status", ":"},
		{"tar", "tar", "mkdir -p d/e; echo 1 > d/e/f; tar czf d.tgz d; rm -r d", "tar xzf d.tgz", "cat d/e/f; rm -r d"},
		{"python3", "python3", ":", `python3 -c 'import json, decimal, tempfile; tempfile.NamedTemporaryFile(); print(json.dumps([1]))'`, ":"},
		{"curl", "curl", ":", "curl -sS " + server.URL, ":"},
		{"gcc", "gcc", `printf '#include <stdio.h>\nint main(){puts("hi");}' > a.c`, "gcc -o a a.c", "./a; rm a"},
		{"go", "go", `printf 'module m\ngo 1.21\n' > go.mod; echo 'package m; func F() {}' > m.go; go telemetry off`, "go build -o m.a .", "head -c 7 m.a; rm m.a; echo 'var _ = F' >> m.go"},
		{"odd names", "cat", `for n in 'a b' 'q"' 'b\' '$x' 'n` + "\n" + `(allow default)'; do echo "$n" > ~/"$n"; done`, `cat ~/a* ~/q* ~/b* ~/\$x ~/n*`, ":"},
		{"user name", "cat", `echo mail > "$OUT/of-marjorie"`, `cat "$OUT/of-marjorie"`, ":"},
	} {
		t.Run(c.name, func(t *testing.T) {
			testenv.Program(t, c.program)
			u := newUser(t)
			u.must(c.setup)
			want := u.must(`sandwitness learn -o "$OUT/p.sb" --specimen "$OUT/p.yaml" -- ` + c.command + "\n" + c.result)
			profile := u.must(`cat "$OUT/p.sb"`)
			t.Log(profile)
			if got := u.must(`sandwitness exec --log "$OUT/log" -f "$OUT/p.sb" -- ` + c.command + "\n" + c.result); got != want || want == "" {
				t.Errorf("the replay printed %q, and the first run %q", got, want)
			}
			if denials := u.must(`cat "$OUT/log"`); denials != "" {
				t.Errorf("the replay met denials:\n%s", denials)
			}
			if strings.Count(profile, "\n") > 60 || strings.Contains(profile, "marjorie") {
				t.Error("the profile is over 60 lines, or names the user")
			}
			u.must(`echo '(allow process-exec*)' > "$OUT/any.sb"`)
			_, err := u.shell(`sandwitness exec -f "$OUT/p.sb" -f "$OUT/any.sb" cat ~/.ssh/id_ed25519`)
			if err == nil || !strings.Contains(err.Error(), "id_ed25519: Operation not permitted") {
				t.Errorf("reading the key: %v", err)
			}
			u.must(`sandwitness run "$OUT/p.yaml"`)
			u.replaysUnderPledge(c.command, c.result, want)
		})
	}
}

func (u user) replaysUnderPledge(command, result, want string) {
	u.must(`sandwitness learn --policy-format pledge -o "$OUT/pledge.yaml" -- ` + command + ` 2>"$OUT/notes"` + "\n" + result)
	notes := u.must(`cat "$OUT/notes"`)
	_, replay, shown := strings.Cut(notes, "to run it confined:\n")
	if strings.Contains(u.must(`cat "$OUT/pledge.yaml"`), "(allow default)") { // The name has a line break.
		if shown || !strings.Contains(notes, "cannot be shown") {
			u.Errorf("a command that cannot be pasted was offered:\n%s", notes)
		}
		return
	}
	if got := u.must(replay + result); got != want {
		u.Errorf("%sprinted %q, and the first run %q", replay, got, want)
	}
	flags, _, _ := strings.Cut(replay, " -- ")
	if _, err := u.shell(flags + ` -- cat ~/.ssh/id_ed25519`); err == nil || !strings.Contains(err.Error(), "id_ed25519: No such file") {
		u.Errorf("reading the key under pledge: %v", err)
	}
}
