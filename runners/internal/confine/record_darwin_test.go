package confine

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestReporterKeepsTheOptions(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "tool")
	if err := os.WriteFile(tool, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(tool))
	t.Setenv("KEPT", "1")
	for _, c := range []struct {
		options, environment []string
		program              string
	}{
		{[]string{"--clear-env"}, nil, tool},
		{[]string{"--keep-env", "KEPT", "--program", "/other"}, []string{"KEPT=1"}, "/other"},
	} {
		r, err := parse("exec", append(c.options, "-p", "", "tool", "argument"))
		if err != nil {
			t.Fatal(err)
		}
		child, err := r.reporter("tag")
		if err != nil {
			t.Fatal(err)
		}
		if got := child.Environ(); !slices.Equal(got, c.environment) {
			t.Errorf("%q: the child has %d variables, want %q", c.options, len(got), c.environment)
		}
		again, err := parse("exec", child.Args[1:])
		if err != nil || again.file != c.program || !slices.Equal(again.command, r.command) {
			t.Errorf("%q: the child's arguments are %q (%v)", c.options, child.Args, err)
		}
	}
}
