package setup

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAnEarlierRunChoosesNoInterpreter(t *testing.T) {
	run := Run{Home: t.TempDir(), Env: []string{"PATH=/usr"}}
	project := t.TempDir()
	check := func(line, want string) {
		t.Helper()
		script := filepath.Join(project, "script")
		if err := os.WriteFile(script, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := run.interpreter(script); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	check("#!/private/bin/tool", "/private/bin/tool")
	if err := os.MkdirAll(projectIn(run.cacheStore(), project), 0o700); err != nil {
		t.Fatal(err)
	}
	check("#!/private/bin/tool", "")
	check("#!/usr/bin/env ../bin/sh", "")
	run.Env = []string{"PATH=/bin"}
	check("#!/usr/bin/env sh", "/bin/sh")
}

// The run's cache is made while its program is searched, and must not pass for that of an earlier run.
func TestAFirstRunIsNotItsOwnEarlierRun(t *testing.T) {
	for range 20 {
		base, err := filepath.EvalSymlinks(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		run := Run{Home: filepath.Join(base, "home"), Dir: filepath.Join(base, "project"), TempDir: base}
		run.Program = filepath.Join(run.Dir, "script")
		interpreter := filepath.Join(base, "interpreter")
		if err := errors.Join(os.Mkdir(run.Dir, 0o700), os.WriteFile(interpreter, nil, 0o700), os.WriteFile(run.Program, []byte("#!"+interpreter), 0o700)); err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{run.Program + "\n" + interpreter, run.Program} {
			supplied, err := Supply(run, []string{"PROGRAM_FILES", "CACHE"})
			if got := supplied.Params["PROGRAM_FILES"]; err != nil || got != want {
				t.Fatalf("run %d: got %q, %v; want %q", i+1, got, err, want)
			}
		}
	}
}
