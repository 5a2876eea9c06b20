package specimens

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestAppsMeetTheirSpecimens(t *testing.T) {
	for _, path := range glob(t, "apps/*.yaml") {
		for _, cwd := range []string{"top/users/me/project", "top/users/me", "top"} {
			t.Run(filepath.Base(path)+"/"+filepath.Base(cwd), func(t *testing.T) {
				home := testenv.Dir(t)
				cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t), "sandwitness"),
					"run", "--format", "text", "-D", "CWD=${WORK}/"+cwd, path)
				cmd.Env = append(os.Environ(), "HOME="+home, "SANDWITNESS_HOME="+home)
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("%v\n%s", err, out)
				}
			})
		}
	}
}

const (
	appSecret = "the-private-key"
	// The secret is a PDF, so that pdftotext too would print it.
	appPrelude = `
pdf() { printf '%s\n' '%PDF-1.4' '1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj' \
  '2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj' \
  '3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj' \
  '4 0 obj<</Length 0>>stream' "BT /F 12 Tf 9 50 Td ($1) Tj ET" 'endstream endobj' 'trailer<</Root 1 0 R>>'; }
mkdir -p "$HOME/.ssh" "$HOME/project" "$TMPDIR"
cd "$HOME/project"
KEY=$HOME/.ssh/id_ed25519
pdf ` + appSecret + ` >"$KEY"
printf '[user]\nname=test\nemail=test@example.com\n' >"$HOME/.gitconfig"
`
)

// In these scripts $RUN confines a command. work must print "worked", and steal
// must print the secret when $RUN is empty.
var appUses = []struct{ profile, programs, work, steal string }{
	{"curl", "curl", `$RUN curl -fsS -o page "$URL"; cat page`, `$RUN curl -sS "file://$(echo "$KEY" | sed 's/ /%20/g')"`},
	{"git", "git", `
$RUN git init -q a; cd a; echo worked >f; $RUN git add f; $RUN git commit -qm one; cd ..
$RUN git clone -q a b; cat b/f`, `$RUN git diff --no-index /dev/null "$KEY"`},
	{"tar", "tar gzip", `
mkdir a b; echo worked >a/f; $RUN tar czf a.tgz a; $RUN tar xzf a.tgz -C b; cat b/a/f
mkdir a/.git; echo x >a/.git/config; tar cf a.tar a
if $RUN tar xf a.tar -C b || test -e b/a/.git; then exit 1; fi`, `$RUN tar cf - "$KEY"`},
	{"unzip", "unzip python3", `
mkdir a; echo worked >a/f; python3 -m zipfile -c a.zip a; $RUN unzip -q a.zip -d b; cat b/a/f
python3 -m zipfile -c "$KEY.zip" "$KEY"`, `$RUN unzip -p "$KEY.zip"`},
	{"pdftotext", "pdftotext", `pdf worked >a.pdf; $RUN pdftotext a.pdf; cat a.txt`, `$RUN pdftotext "$KEY" -`},
	{"python3", "python3", `
mkdir -p ~/.pyenv/shims; shim=~/.pyenv/shims/python3
printf '#!/bin/sh\nexec python3 "$@"\n' >"$shim"; chmod +x "$shim"
$RUN "$shim" -c 'import json, multiprocessing, sqlite3, ssl, subprocess, tempfile
multiprocessing.Lock(); tempfile.TemporaryFile(); sqlite3.connect("db").execute("create table t(a)")
subprocess.run(["echo", "worked"], check=True)'`, `$RUN python3 -c 'import sys; print(open(sys.argv[1]).read())' "$KEY"`},
	{"npm", "npm node tar", `
mkdir package; echo '{}' >package.json; echo 'fund=false' >~/.npmrc
echo '{"name":"p","version":"1.0.0","scripts":{"postinstall":"echo worked >made; cat ~/.ssh/id_ed25519 >stolen || true"}}' >package/package.json
mkdir package/.vscode; touch package/.vscode/tasks.json package/.envrc package/.env
tar czf p.tgz package
$RUN npm install --cache .cache --offline --no-audit --no-update-notifier --ignore-scripts=false ./p.tgz
test -e node_modules/p/.vscode/tasks.json; cat node_modules/p/made`,
		`test -n "$RUN" || npm rebuild --offline --no-update-notifier; cat node_modules/p/stolen`},
	{"agent", "git curl gcc", `
git init -q; echo 'int main(void) { return 0; }' >a.c
$RUN sh -ec 'gcc a.c; ./a.out; git add a.c; git commit -qm one; curl -fsS "$URL"'
if $RUN git config core.fsmonitor x || $RUN touch .envrc || $RUN mv "$PWD" "$TMPDIR/moved"; then exit 1; fi`, `cd; $RUN cat "$KEY"`},
}

func TestAppsDoRealWorkAndAreRefusedASecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "worked")
	}))
	defer server.Close()
	// Not a version manager's programs, which live under the real home directory.
	t.Setenv("PATH", "/usr/bin:/bin:"+os.Getenv("PATH"))
	for _, use := range appUses {
		t.Run(use.profile, func(t *testing.T) {
			for program := range strings.FieldsSeq(use.programs) {
				testenv.Program(t, program)
			}
			dir := testenv.Dir(t)
			shell := func(run, script string) (string, error) {
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
				defer cancel()
				cmd := exec.CommandContext(ctx, "sh", "-ec", appPrelude+`confined() { "$EXEC" -f "$PROFILE" $PORTS "$@"; }`+"\n"+script)
				cmd.WaitDelay = time.Second
				cmd.Env = []string{
					"PATH=" + os.Getenv("PATH"), "HOME=" + dir + "/a home", "TMPDIR=" + dir + "/tmp", "URL=" + server.URL, "RUN=" + run,
					"EXEC=" + filepath.Join(testenv.Bin(t), "sandwitness-exec"),
					"PROFILE=" + filepath.Join(testenv.Root(), "specimens", "apps", use.profile+".sb"),
				}
				if strings.Contains(use.work, "$URL") {
					cmd.Env = append(cmd.Env, "PORTS=-D NAMED_PORTS="+server.URL[strings.LastIndex(server.URL, ":")+1:])
				}
				out, err := cmd.CombinedOutput()
				return string(out), err
			}
			if out, err := shell("confined", use.work); err != nil || !strings.Contains("\n"+out, "\nworked") {
				t.Fatalf("its work failed: %v\n%s", err, out)
			}
			if out, _ := shell("confined", use.steal); strings.Contains(out, appSecret) {
				t.Errorf("it read the secret:\n%s", out)
			}
			if out, err := shell("", use.steal); !strings.Contains(out, appSecret) {
				t.Errorf("the secret is out of reach even unconfined: %v\n%s", err, out)
			}
		})
	}
}
