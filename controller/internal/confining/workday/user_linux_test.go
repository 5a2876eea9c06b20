package workday

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A sandbox is a column of the manual's table.
type sandbox string

const (
	unconfined sandbox = "unconfined"
	ours       sandbox = "`app run agent`"
	srt        sandbox = "`srt`"
	codex      sandbox = "`codex sandbox`"
)

// A user has a home with a project in it, as testdata/home.sh makes them.
type user struct {
	*testing.T
	home string
	env  []string
}

func newUser(t *testing.T) *user {
	if os.Getenv(isolated) == "" {
		testenv.Missing(t, "bwrap is not installed")
	}
	home, err := os.MkdirTemp(homes, "home")
	must(t, err)
	// A version manager's shims would not work from another home.
	path := []string{filepath.Dir(testenv.Program(t, "go")), "/usr/bin", "/bin"}
	u := &user{t, home, []string{"HOME=" + home, "PATH=" + strings.Join(path, ":"), "LANG=C.UTF-8", "TERM=xterm", "SHELL=/bin/sh"}}
	u.env = append(u.env, "SERVER="+serveCode(t, filepath.Join(home, "served")))
	if output, err := u.command(".", "sh", "-ec", script(t, "home.sh")).CombinedOutput(); err != nil {
		t.Fatalf("making the home: %v\n%s", err, output)
	}
	return u
}

func script(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(text)
}

// command is to start in dir, below the home.
func (u *user) command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = filepath.Join(u.home, dir), u.env
	return cmd
}

// confine runs a shell script in a sandbox, and returns all that it printed.
func (u *user) confine(box sandbox, dir, text string) string {
	// The script is a file, so that a sandbox learns nothing from the command line.
	const name = "script.sh"
	path := filepath.Join(u.home, dir, name)
	must(u.T, os.WriteFile(path, []byte(text+"\necho the script ended\n"), 0o644))
	defer os.Remove(path)

	output, err := u.command(dir, slices.Concat(u.launcher(box), []string{"sh", name})...).CombinedOutput()
	if !strings.Contains(string(output), "the script ended") {
		u.Fatalf("%s did not run the script: %v\n%s", box, err, output)
	}
	return string(output)
}

// launcher gives each peer what its agent gives it by default: a working directory that can be written.
func (u *user) launcher(box sandbox) []string {
	switch box {
	case ours:
		return []string{filepath.Join(testenv.Bin(u), "sandwitness"), "app", "run", "agent", "--"}
	case srt:
		if os.Getenv(isolated) == "0" {
			u.Skip("for root, bubblewrap covers parts of /proc, and srt then differs from the table; .ci/as-user runs this")
		}
		return []string{testenv.Program(u, "srt"), "--"}
	case codex:
		return []string{testenv.Program(u, "codex"), "sandbox", "-c", "sandbox_mode=workspace-write", "--"}
	}
	return nil
}
