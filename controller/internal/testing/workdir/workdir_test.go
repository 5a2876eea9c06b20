package workdir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestScratchAvoidsTemporaryDirectories(t *testing.T) {
	root := testenv.Dir(t)
	if len(root) > longestParent-12 {
		t.Skip("TMPDIR is too long to hold a suitable directory")
	}
	at := func(name string) string { return filepath.Join(root, name) }
	must(t, os.Mkdir(at("tmp"), 0o700))
	must(t, os.Symlink(at("tmp"), at("link")))
	must(t, os.WriteFile(at("file"), nil, 0o600))
	unsuitable := []string{at("tmp/cache"), at("link/cache"), at("file/cache"), at(strings.Repeat("x", longestParent)), "relative"}

	dir, warning := chooseParent(slices.Values(append(unsuitable, at("tmpish"))), []string{at("tmp")})
	if dir != at("tmpish") || warning != "" {
		t.Errorf("got %q, %q", dir, warning)
	}
	if _, warning := chooseParent(slices.Values(unsuitable), []string{at("tmp")}); !strings.Contains(warning, "--work-dir") {
		t.Errorf("with only temporary directories left, the warning is %q", warning)
	}
}

func TestRemoveScratchOpensLockedDirectories(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "scratch")
	must(t, os.MkdirAll(filepath.Join(dir, "locked", "inner"), 0o700))
	must(t, os.Chmod(filepath.Join(dir, "locked"), 0))
	must(t, Remove(dir))
	if _, err := os.Lstat(dir); !os.IsNotExist(err) {
		t.Errorf("it is still there: %v", err)
	}
}
