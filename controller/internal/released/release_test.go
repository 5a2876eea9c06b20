package released

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A release is a private copy of one folder of golden files.
type release struct{ dir, bin string }

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Parallel()
	folders, err := os.ReadDir("testdata")
	must(t, err)
	if len(folders) == 0 {
		t.Fatal("there are no golden files")
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			r := release{testenv.Dir(t), testenv.Bin(t)}
			must(t, os.CopyFS(r.dir, os.DirFS(filepath.Join("testdata", folder.Name()))))
			// Git keeps no permissions, and what others can write is refused.
			must(t, exec.Command("chmod", "-R", "go-rwx", r.dir).Run())
			test(t, r)
		})
	}
}

func (r release) file(name string) string { return filepath.Join(r.dir, "files", name) }

// lines returns the lines of one of the release's lists, without comments.
func (r release) lines(t *testing.T, name string) []string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(string(contents(t, filepath.Join(r.dir, name)))) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	if len(lines) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return lines
}

type output struct {
	stdout, stderr string
	status         int
}

// run runs a program among the release's files. A bare name is one of the product's.
func (r release) run(t *testing.T, program string, args ...string) output {
	t.Helper()
	if !filepath.IsAbs(program) {
		program = filepath.Join(r.bin, program)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = r.file(".")
	command.Env = []string{
		"PATH=" + r.bin + ":/usr/bin:/bin",
		"HOME=" + r.dir,
		"SANDWITNESS_HOME=" + r.file("home"),
		"LD_BIND_NOW=1", // For the dyld_env port to find.
	}
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return output{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}
