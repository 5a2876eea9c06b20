package script

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestAScriptReadsBackAsWritten(t *testing.T) {
	want := Script{"/usr/bin/env /a b", "why", []string{"/bin/x", "", "'", "''a' 'b\\''", "a\n# b", ` "$@"` + "\n", "\xff"}}
	path := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(path, []byte(want.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestWhatTakesAShellIsNoCommand(t *testing.T) {
	for _, text := range []string{
		"", "exec 'a'\n", "exec" + ending, "exec a" + ending, "exec 'a" + ending, "exec 'a'b" + ending,
		`exec\''a'` + ending, "cd /\nexec 'a'" + ending, "exec 'a'" + ending + "more\n",
	} {
		if got := parseCommand(text); got != nil {
			t.Errorf("%q gave %q", text, got)
		}
	}
}
