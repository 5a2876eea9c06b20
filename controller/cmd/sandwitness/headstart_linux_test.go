package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestRunStartsOneRunnerEarlyAndLeavesNothing(t *testing.T) {
	const passing = "policy: {source: (version 1) (deny default)}\nprobe_plan: [{open_read: /etc/passwd, expect: deny}]\n"
	strace := testenv.Program(t, "strace")
	for name, c := range map[string]struct {
		specimen string
		passes   bool
	}{"used": {passing, true}, "unused": {"not a specimen", false}} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Dir(t)
			temp, err := os.MkdirTemp("/tmp", "sw") // Its name must leave room for a socket's.
			if err != nil {
				t.Fatal(err)
			}
			defer os.RemoveAll(temp)
			specimen, log := filepath.Join(dir, "specimen.yaml"), filepath.Join(dir, "log")
			if err := os.WriteFile(specimen, []byte(c.specimen), 0o600); err != nil {
				t.Fatal(err)
			}
			// With -b, strace lets go of each child as it executes a program.
			cmd := exec.Command(strace, "-f", "-b", "execve", "-s", "4096", "-e", "trace=execve,openat", "-o", log,
				filepath.Join(testenv.Bin(t), "sandwitness"), "run", "--work-dir", dir, specimen)
			cmd.Env = []string{"HOME=" + dir, "TMPDIR=" + temp}
			if output, err := cmd.CombinedOutput(); (err == nil) != c.passes {
				t.Fatalf("%v\n%s", err, output)
			}
			calls, err := os.ReadFile(log)
			if err != nil {
				t.Fatal(err)
			}
			const start = `sandwitness-runner-standard", [`
			before, after, _ := strings.Cut(string(calls), `AT_FDCWD, "`+specimen)
			if strings.Count(before, start) != 1 || strings.Contains(after, start) {
				t.Errorf("want one runner, started before the specimen is read:\n%s", calls)
			}
			if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
				t.Errorf("left behind: %v, %v", left, err)
			}
		})
	}
}
