package setup

import (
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
