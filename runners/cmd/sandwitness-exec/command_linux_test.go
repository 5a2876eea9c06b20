package main_test

import (
	"debug/buildinfo"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestCommandLine(t *testing.T) {
	w := newWorkspace(t)
	w.write("base.sb", permissive)
	w.write("fragment.sb", `(deny file-read-data (literal (param "FILE")))`)
	w.write("script", "echo no interpreter line: $1\n")
	w.must(os.Chmod(w.path("script"), 0o700))
	public := "FILE=" + w.path("public")
	for name, c := range map[string]struct {
		args           []string
		status         int
		stdout, stderr string
	}{
		"help":                {[]string{"--help"}, 0, "^usage: sandwitness-exec", "^$"},
		"version":             {[]string{"--version"}, 0, `^sandwitness-exec \S+\n$`, "^$"},
		"attached values":     {[]string{"-fbase.sb", "--enforce=exact", "--", "cat", "public"}, 0, "^open\n$", "^$"},
		"program's options":   {[]string{"-p", permissive, "echo", "-f", "--log", ""}, 0, "^-f --log \n$", "^$"},
		"named profile":       {[]string{"-n", "base", "--import-path", ".", "cat", "public"}, 0, "^open\n$", "^$"},
		"fragments":           {[]string{"-f", "base.sb", "-f", "fragment.sb", "-D", public, "cat", "public"}, 1, "^$", "fragment.sb:1"},
		"script":              {[]string{"-p", permissive, "./script", "a"}, 0, "^no interpreter line: a\n$", "^$"},
		"script, kernel":      {[]string{"-p", permissive, "--enforce", "kernel", "./script", "a"}, 0, "^no interpreter line: a\n$", "^$"},
		"nothing":             {nil, 64, "^$", "exactly one of.*\nusage:"},
		"no command":          {[]string{"-p", permissive}, 64, "^$", "no command"},
		"two profiles":        {[]string{"-p", permissive, "-f", "base.sb", "echo"}, 64, "^$", "exactly one of"},
		"no value":            {[]string{"-p"}, 64, "^$", "-p needs a value"},
		"bad parameter":       {[]string{"-p", permissive, "-D", "KEY", "echo"}, 64, "^$", "KEY=VALUE"},
		"bad mode":            {[]string{"-p", permissive, "--enforce", "none", "echo"}, 64, "^$", "exact or kernel"},
		"misspelled option":   {[]string{"--enforc", "exact"}, 64, "^$", "did you mean --enforce"},
		"log without broker":  {[]string{"-p", permissive, "--enforce", "kernel", "--log", "log", "echo"}, 64, "^$", "no log"},
		"missing profile":     {[]string{"-f", "absent.sb", "echo"}, 65, "^$", "absent.sb"},
		"unknown name":        {[]string{"-n", "absent", "echo"}, 65, "^$", `no profile named "absent"`},
		"broken profile":      {[]string{"-p", "(version 1)\n(allow", "echo"}, 65, "^$", "-p:2"},
		"broken, kernel":      {[]string{"-p", "(version 1)\n(allow", "--enforce", "kernel", "echo"}, 65, "^$", "-p:2"},
		"missing parameter":   {[]string{"-f", "profile.sb", "echo"}, 65, "^$", "WORK"},
		"not on PATH":         {[]string{"-p", permissive, "absent"}, 71, "^$", `execvp\(\) of 'absent' failed`},
		"missing program":     {[]string{"-p", permissive, "./absent"}, 71, "^$", "no such file"},
		"missing, kernel":     {[]string{"-p", permissive, "--enforce", "kernel", "./absent"}, 71, "^$", "no such file"},
		"not executable":      {[]string{"-p", permissive, "./public"}, 71, "^$", "permission denied"},
		"exec denied":         {[]string{"-p", permissive + "(deny process-exec)", "echo"}, 71, "^$", `(?s)execvp.*\(deny process-exec\)`},
		"unwritable log":      {[]string{"-p", permissive, "--log", "absent/log", "echo"}, 71, "^$", "--log: .*absent/log"},
		"kernel would loosen": {[]string{"-p", permissive + `(deny file-read-metadata (literal "/x"))`, "--enforce", "kernel", "echo"}, 71, "^$", "file-read-metadata"},
	} {
		got := w.run(append([]string{w.tool}, c.args...)...)
		if got.status != c.status || !regexp.MustCompile(c.stdout).MatchString(got.stdout) || !regexp.MustCompile(c.stderr).MatchString(got.stderr) {
			t.Errorf("%s: got %+v, want %+v", name, got, c)
		}
	}
}

func TestOtherNames(t *testing.T) {
	w := newWorkspace(t)
	w.must(os.Symlink(w.tool, w.path("sandbox-exec")))
	for name, prefix := range map[string][]string{
		"sandbox-exec":     {w.path("sandbox-exec")},
		"sandwitness-exec": {filepath.Join(filepath.Dir(w.tool), "sandwitness"), "exec"},
	} {
		got := w.run(append(prefix, w.confined("sh", "-c", "cat public key.secret; exit 7")[1:]...)...)
		if got.status != 7 || got.stdout != "open\n" || !strings.Contains(got.stderr, name+": the program failed after") {
			t.Errorf("%s: %+v", prefix, got)
		}
		if got := w.run(prefix...); got.status != 64 || !strings.Contains(got.stderr, "usage: "+name) {
			t.Errorf("%s alone: %+v", prefix, got)
		}
	}
}

func TestEnvironment(t *testing.T) {
	inBothModes(t, func(w *workspace, prefix []string) {
		for options, want := range map[string]string{
			"":                                 w.run("env").stdout,
			"--clear-env":                      "",
			"--keep-env TERM --keep-env UNSET": "TERM=dumb\n",
		} {
			if got := w.run(append(prefix, strings.Fields(options+" env")...)...); got != (outcome{stdout: want}) {
				w.Errorf("%q: got %+v, want %q", options, got, want)
			}
		}
	})
}

func TestLogIsAppendedWithEachDenial(t *testing.T) {
	w := newWorkspace(t)
	type rule struct {
		File string
		Line int
	}
	type entry struct {
		PID                        int
		Program, Operation, Target string
		Rule                       rule
	}
	var want []entry
	for range 2 {
		s := w.start(w.confined("--log", "log", "sh", "-c", `sh -c 'echo pid=$$; read x <public; read x <key.secret'; true`)...)
		want = append(want, entry{s.number("pid"), "sh", "file-read-data", w.path("key.secret"), rule{"profile.sb", 6}})
		w.wait(s.cmd)
	}
	text, err := os.ReadFile(w.path("log"))
	w.must(err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if len(lines) != len(want) {
		t.Fatalf("want %d lines:\n%s", len(want), text)
	}
	for i, line := range lines {
		var got entry
		w.must(json.Unmarshal([]byte(line), &got))
		if got.Rule.File = filepath.Base(got.Rule.File); got != want[i] {
			t.Errorf("got %s, want %+v", line, want[i])
		}
	}
}

func TestLinksNothingSlowToStart(t *testing.T) {
	w := newWorkspace(t)
	info, err := buildinfo.ReadFile(w.tool)
	w.must(err)
	if len(info.Deps) == 0 {
		t.Fatal("the binary lists no modules, not even x/sys")
	}
	slow := regexp.MustCompile("grpc|protobuf|cobra")
	for _, module := range info.Deps {
		if slow.MatchString(module.Path) {
			t.Errorf("it links %s", module.Path)
		}
	}
}
