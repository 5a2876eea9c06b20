package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// project is a small one of the kind that users bring.
var project = map[string]string{
	"project/Makefile":                      "test:\n\tcp main.js built.js\n\t@echo ok\n",
	"project/package.json":                  `{"name": "p", "version": "1.0.0", "scripts": {"test": "node main.js", "snoop": "node main.js ../.env"}}`,
	"project/main.js":                       `require("dep")(process.argv[2]); console.log("ok")`,
	"project/node_modules/dep/index.js":     `module.exports = name => { try { name && require("fs").readFileSync(name) } catch {} }`,
	"project/node_modules/dep/package.json": `{"name": "dep", "version": "1.0.0"}`,
}

// testProject runs "sandwitness test" on a specimen beside the project, with no network.
func testProject(t *testing.T, specimen string) (string, error) {
	t.Helper()
	dir := testenv.Dir(t)
	write := func(name, text string) {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range project {
		write(name, text)
	}
	write("specimen.yaml", specimen)
	words := slices.Concat(testenv.Offline(t), []string{filepath.Join(testenv.Bin(t), "sandwitness"), "test", "--fail-on-skip", "--work-dir", "w", "specimen.yaml"})
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestRealProgramsAsCommands(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"make", "git", "npm"} {
		testenv.Program(t, program)
	}
	output, err := testProject(t, `
policy:
  source: |
    (version 1) (allow default)
    (deny network*)
    (deny file-write*)
    (allow file-write* (subpath (param "WORK")) (literal "/dev/null"))
    (deny file-read* (literal (string-append (param "WORK") "/.env")))
fixtures:
  copy: {"${WORK}/repo": project}
  files: {"${WORK}/.env": TOKEN=x}
probe_plan:
  - run: make test
    dir: repo
    expect: {exit_code: 0, stdout: ^ok$, denials: []}
  - run: git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -m first
    dir: repo
    expect: {exit_code: 0, stdout: root-commit, denials: []}
  - run: git config --global user.name a
    expect: {stderr: could not lock, denials: [{operation: file-write*, target: "${HOME}/.gitconfig*"}]}
  - run: TMPDIR=${WORK} npm test --cache ${WORK}/cache --no-update-notifier
    dir: repo
    expect: {exit_code: 0, stdout: ^ok$, denials: []}
  - run: [env, "TMPDIR=${WORK}", npm, run, snoop, --cache, "${WORK}/cache", --no-update-notifier]
    dir: repo
    expect: {exit_code: 0, denials: [{operation: file-read*, target: "${WORK}/.env"}]}
`)
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestCommandsBehindALauncher(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "make")
	const policy = `
policy:
  launcher: [bwrap, --ro-bind, /, /, --dev, /dev, --bind, "${WORK}/repo", "${WORK}/repo", --clearenv, --chdir, /, --]
fixtures:
  copy: {"${WORK}/repo": project}
probe_plan:
`
	if output, err := testProject(t, policy+`
  - {run: make test, dir: repo, expect: {exit_code: 0, stdout: ^ok$}}
  - {run: [touch, outside], expect: {exit_code: 1, stderr: Read-only}}
  - {run: cat; pwd; seq 100000, expect: {stdout: '\A${WORK}\n(?s:.*)^50000$', stderr: ^$}}
  - {run: sleep 600, timeout_ms: 100, expect: {outcome: timeout}}
  - {run: test -f repo/built.js, expect: {exit_code: 0}}
`); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	if output, err := testProject(t, policy+`  - {run: "true", expect: {denials: []}}`); err == nil || !strings.Contains(output, "a launcher keeps no log") {
		t.Errorf("a launcher has no log, yet: %v\n%s", err, output)
	}
}
