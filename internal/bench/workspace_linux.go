package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// patience is only ever used up by a command that hangs.
const patience = 2 * time.Minute

// A workspace is the temporary folder, with a home in it, where every command runs.
type workspace struct {
	dir, home string
	project   string // The working directory of most jobs.
	large     string // The working directory that holds a large repository.
	goRoot    string
	tools     string // Where .ci/peers installs.
	rows      *regexp.Regexp
	versions  []string
	builds    int // How often "go build" has run.
}

func newWorkspace(dir string, rows *regexp.Regexp) (*workspace, error) {
	home := filepath.Join(dir, "home")
	w := &workspace{dir: dir, home: home, project: home + "/project", large: home + "/large", rows: rows}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	if w.goRoot, err = filepath.EvalSymlinks(strings.TrimSpace(string(root))); err != nil {
		return nil, err
	}
	if w.tools, err = filepath.Abs(".tools"); err != nil {
		return nil, err
	}
	// The binaries are copied, as the ordinary user may be unable to enter the checkout.
	if err := os.CopyFS(dir+"/bin", os.DirFS("bin")); err != nil {
		return nil, fmt.Errorf("copying bin/, which \"make build\" fills: %w", err)
	}
	if os.Getuid() == 0 {
		if err := leaveRoot(dir); err != nil {
			return nil, err
		}
	}
	os.Clearenv()
	return w, errors.Join(
		os.Setenv("PATH", dir+"/bin:"+w.goRoot+"/bin:/usr/bin:/bin:/usr/local/bin"),
		os.Setenv("HOME", home), os.Setenv("TMPDIR", dir+"/tmp"), os.Setenv("LC_ALL", "C"),
		os.MkdirAll(dir+"/tmp", 0o700), os.MkdirAll(w.project+"/tmp", 0o755), os.MkdirAll(w.large, 0o755),
		write(home+"/.ssh/key", "secret\n"))
}

// peer returns the program that .ci/peers pinned, or else its bare name.
func (w *workspace) peer(name string) string {
	if path, err := exec.LookPath(filepath.Join(w.tools, name)); err == nil {
		return path
	}
	return name
}

// machine describes what the figures were measured on, and with.
func (w *workspace) machine() (string, error) {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return "", err
	}
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every architecture names its processor there.
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		processor = string(model[1])
	}
	return fmt.Sprintf("The machine has %d cores (%s), Linux %s and Go %s.\nThe tools are %s.\n", runtime.NumCPU(), processor,
		versionNumber.Find(system.Release[:]), versionNumber.FindString(runtime.Version()), strings.Join(w.versions, ", ")), nil
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

func write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// run runs a command that must succeed, and returns its standard output.
func run(dir string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &stdout, &stderr, time.Second
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%w: %.400s", err, strings.TrimSpace(stderr.String()+stdout.String()))
	}
	return stdout.String(), nil
}
