// Package testenv gives tests what they need from outside their own package:
// the built binaries, other programs and the corpus of real profiles.
package testenv

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

// MaySkip is false under CI on Linux, which installs all that tests use. Other systems lack some of it.
func MaySkip() bool { return os.Getenv("CI") == "" || runtime.GOOS != "linux" }

// Doubles returns the folder of the doubles when "make test-doubles" runs the test, and else "".
// They confine nothing, so a test that needs a denial must skip.
func Doubles() string { return os.Getenv("SANDWITNESS_TEST_DOUBLES") }

// Missing skips the test for want of something outside the project. Under CI
// it fails instead, as a skip there would go unseen.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if !MaySkip() {
		tb.Fatalf("%s, and CI may not skip", reason)
	}
	tb.Skip(reason)
}

// Program returns the path of a program on PATH, or of one pinned in .tools.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	for _, candidate := range []string{name, filepath.Join(Root(), ".tools", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(tb, name+" is not installed")
	return ""
}

// Offline returns the start of a command line that runs the rest with no network but
// a loopback of its own. It is for programs that might call out.
func Offline(tb testing.TB) []string {
	tb.Helper()
	if runtime.GOOS != "linux" {
		tb.Skip("only on Linux can a program be kept off the network")
	}
	return []string{Program(tb, "bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"}
}

// Corpus returns $SANDWITNESS_CORPUS, the directory of other people's profiles and
// specimens. It is not ours to publish, so a CI job that cannot have it sets that to "none".
func Corpus(tb testing.TB) string {
	tb.Helper()
	dir := os.Getenv("SANDWITNESS_CORPUS")
	switch dir {
	case "":
		Missing(tb, "SANDWITNESS_CORPUS is not set")
	case "none":
		tb.Skip("SANDWITNESS_CORPUS is none")
	}
	if _, err := os.Stat(filepath.Join(dir, "sbpl")); err != nil {
		tb.Fatalf("SANDWITNESS_CORPUS names no corpus: %v", err)
	}
	return dir
}

// root is found before a test can change directory. The path of this file would
// not do, as -trimpath removes it.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv")); err == nil {
			break
		}
	}
	return dir
}()

// Root returns the top of the checkout.
func Root() string { return root }

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("make", "-s", "-C", Root(), "build").CombinedOutput()
})

// heedSignals keeps the programs that tests start from inheriting what nohup, or a
// script's "&", ignores. A signal that we catch is back to its default in a child.
var heedSignals = sync.OnceFunc(func() {
	for _, ignorable := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(ignorable) {
			signal.Notify(make(chan os.Signal, 1), ignorable)
		}
	}
})

// Bin returns the directory that holds the product's binaries. That is
// $SANDWITNESS_TEST_BIN, which "make test" sets, or else a fresh "make build".
func Bin(tb testing.TB) string {
	tb.Helper()
	heedSignals()
	if dir := os.Getenv("SANDWITNESS_TEST_BIN"); dir != "" {
		return dir
	}
	if output, err := build(); err != nil {
		tb.Fatalf("make build: %v\n%s", err, output)
	}
	return filepath.Join(Root(), "bin")
}

// Dir returns a temporary directory by a physical path, which is what policies
// match, and short enough to hold a unix socket.
func Dir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "sw")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			tb.Error(err)
		}
	})
	physical, err := filepath.EvalSymlinks(dir)
	if err != nil {
		tb.Fatal(err)
	}
	return physical
}

// OwnTmp returns more arguments for [Offline]: an empty /tmp that has only the checkout and the given
// folders. It is for Codex, which makes /tmp/.git while it runs, to the surprise of other tests' git.
func OwnTmp(folders ...string) []string {
	arguments := []string{"--tmpfs", "/tmp"}
	for _, folder := range append(folders, Root()) {
		arguments = append(arguments, "--bind", folder, folder)
	}
	return arguments
}
