package libsandbox

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

func double(t *testing.T, define string) (*Library, error) {
	path := filepath.Join(t.TempDir(), "double.so")
	if output, err := exec.Command(testenv.Program(t, "gcc"), "-shared", "-fPIC", "-D"+define, "-o", path, "testdata/double.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return open(path)
}

func TestCompileAndApply(t *testing.T) {
	l, err := double(t, "PLAIN")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ source, value, want string }{
		{"bad", "é v", ": bad with K=é v"}, {"silent", "", "gives no reason"}, {"good", "a\x00b", "NUL byte"},
	} {
		_, err := l.Compile(&seatbelt.Program{Source: []byte(c.source), Params: map[string]string{"K": c.value}})
		if !errors.Is(err, ErrRefused) || !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.source, err, c.want)
		}
	}
	profile, err := l.Compile(&seatbelt.Program{Source: []byte("good")})
	if err != nil || l.Sandboxed(42) {
		t.Fatalf("compiling: %v, or it confined", err)
	}
	defer l.Free(profile)
	if err := l.Apply(profile); err != nil || !l.Sandboxed(42) {
		t.Errorf("applying: %v, or it did not confine", err)
	}
	if err := l.Apply(profile); !errors.Is(err, syscall.EPERM) {
		t.Errorf("applying again: %v", err)
	}
	if open, closed := l.LookUp("open"), l.LookUp("closed"); open != 0 || closed != 1100 {
		t.Errorf("kr %d and %d", open, closed)
	}
}

func TestCheckInBothLayouts(t *testing.T) {
	for _, layout := range []string{"PLAIN", "STACKED"} {
		l, err := double(t, layout)
		if err != nil {
			t.Fatal(err)
		}
		l.stacked = layout == "STACKED"
		for _, c := range []struct {
			pid   int
			value string
			rc    int32
			errno syscall.Errno
		}{{1, "open", -1, syscall.EDOM}, {42, "open", 0, 0}, {42, "closed", 1, 0}, {42, "open\x00x", -1, syscall.EINVAL}} {
			if rc, errno := l.Check(c.pid, seatbelt.Query{Operation: "mach-lookup", Filter: 2, Value: c.value}); rc != c.rc || errno != c.errno {
				t.Errorf("%s %+v: got %d, %d", layout, c, rc, errno)
			}
		}
	}
}

func TestMissingSymbolIsNamed(t *testing.T) {
	if _, err := double(t, "sandbox_apply=other"); err == nil || !strings.Contains(err.Error(), "sandbox_apply") {
		t.Errorf("got %v", err)
	}
}
