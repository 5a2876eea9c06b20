package released

import (
	"os"
	"strings"
	"testing"
)

func (r release) succeed(t *testing.T, args ...string) {
	t.Helper()
	if got := r.run(t, "sandwitness", args...); got.status != 0 {
		t.Errorf("%v: %+v", args, got)
	}
}

func TestGoldenWrappersConfineAndUnpatch(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		// A wrapper holds absolute paths, so the golden ones have neutral prefixes.
		relocate := strings.NewReplacer("/golden", r.file("."), "/usr/local/bin", r.bin)
		for _, wrapper := range []string{r.file("bin/tool"), r.file("shims/other")} {
			script := relocate.Replace(string(contents(t, wrapper)))
			must(t, os.WriteFile(wrapper, []byte(script), 0o700))
			// A file that was just written may be too busy to execute, so start its interpreter as the kernel would.
			firstLine, _, _ := strings.Cut(strings.TrimPrefix(script, "#!"), "\n")
			command := append(strings.SplitN(firstLine, " ", 2), wrapper, "a b")
			got := r.run(t, command[0], command[1:]...)
			if got.stdout != "ran a b\n" || !strings.Contains(got.stderr, "Operation not permitted") {
				t.Errorf("%s: %+v", wrapper, got)
			}
		}

		r.succeed(t, "app", "unpatch", "bin/tool")
		if got := r.run(t, r.file("bin/tool"), "free"); got.stdout != "ran free\nx\n" {
			t.Errorf("once unpatched: %+v", got)
		}
		r.succeed(t, "app", "unpatch", "--shim", "shims", "other")
		for _, name := range []string{"bin/tool-sandboxed", "shims/other"} {
			if _, err := os.Lstat(r.file(name)); !os.IsNotExist(err) {
				t.Errorf("%s is left: %v", name, err)
			}
		}
	})
}

func TestGoldenRegistrySurvivesAChange(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		read := func() map[string]any { return decode(t, string(contents(t, r.file("home/registry.json")))) }
		golden := read()
		// This rewrites the file, and opens the stored secret key.
		r.succeed(t, "runner", "install", "--bundle", "bin/other", "--identity", "example")
		keepsFields(t, golden, read())
		r.succeed(t, "runner", "validate")
		r.succeed(t, "runner", "verify", "--service-name", "adhoc")
		r.succeed(t, "run", "specimens/entitled.yaml")
	})
}
