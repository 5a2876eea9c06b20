package launch

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func sumOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestHashFollowsTheFile(t *testing.T) {
	cache, path := t.TempDir(), filepath.Join(t.TempDir(), "runner")
	for _, content := range []string{"one", "two"} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		for _, wait := range []time.Duration{0, 2 * settled, 0} {
			time.Sleep(wait)
			if got := hashInBackground(path, cache)(); got != sumOf(content) {
				t.Errorf("%s: got %s, want %s", content, got, sumOf(content))
			}
		}
	}
}

func TestHashIsRememberedForOneRevision(t *testing.T) {
	cache := t.TempDir()
	for _, step := range []struct{ stamp, content, want string }{
		{"1 ", "one", "one"},
		{"1 ", "not read", "one"},
		{"2 ", "two", "two"},
	} {
		if got := cachedHash(strings.NewReader(step.content), revision{"runner", step.stamp}, cache); got != sumOf(step.want) {
			t.Errorf("%+v: got %s", step, got)
		}
	}
}

func TestLaunchesShareOneHash(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "runner"), strings.Repeat("x", 8<<20)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	time.Sleep(2 * settled)
	descriptors := func() int {
		// ReadDir may stat each entry, which fails on macOS for one that has been closed.
		dir, err := os.Open("/dev/fd")
		must(t, err)
		defer dir.Close()
		open, err := dir.Readdirnames(0)
		must(t, err)
		return len(open)
	}
	before := descriptors()
	var sums []func() string
	for range 50 {
		sums = append(sums, hashInBackground(path, ""))
	}
	if held := descriptors() - before; held > 1 {
		t.Errorf("%d descriptors are held for one file", held)
	}
	want := sumOf(content)
	for _, sum := range sums {
		if got := sum(); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
