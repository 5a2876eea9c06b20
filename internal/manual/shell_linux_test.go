package manual

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A shell runs one page's scripts, as a user with a fresh home.
type shell struct {
	t               *testing.T
	bash, home, dir string
	env             []string
}

func newShell(t *testing.T) *shell {
	t.Helper()
	top := testenv.Dir(t)
	s := &shell{t: t, bash: testenv.Program(t, "bash"), home: top + "/me", dir: top + "/me/project"}
	s.must(os.MkdirAll(s.dir, 0o700))
	s.must(os.Mkdir(top+"/tmp", 0o700))
	// The real cache, since a ${WORK} in a temporary directory would add a warning to each run.
	cache, err := os.UserCacheDir()
	s.must(err)
	goCaches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	s.must(err)
	builds, modules, _ := strings.Cut(strings.TrimSpace(string(goCaches)), "\n")
	s.env = []string{
		"HOME=" + s.home, "TMPDIR=" + top + "/tmp", "XDG_CACHE_HOME=" + cache, "CHECKOUT=" + testenv.Root(),
		// Each script has a new shell, so ~/bin is on PATH from the start.
		"PATH=" + s.home + "/bin:" + testenv.Bin(t) + ":" + os.Getenv("PATH"), "TERM=dumb", "LC_ALL=C",
		"GOCACHE=" + builds, "GOMODCACHE=" + modules, "GOPROXY=off", "GOSUMDB=off", "GOFLAGS=-buildvcs=false", "CGO_ENABLED=0",
	}
	return s
}

func (s *shell) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shell) write(name, text string) {
	s.t.Helper()
	if !filepath.IsLocal(name) {
		s.t.Fatalf("%s is outside the page's directory", name)
	}
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

// run returns what a script shows on a terminal, where "run" prints text, and its exit status.
func (s *shell) run(script string) (output string, status int) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Minute)
	defer cancel()
	screen, terminal := s.openTerminal()
	defer screen.Close()
	cmd := exec.CommandContext(ctx, s.bash, "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, s.env, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	s.must(errors.Join(cmd.Start(), terminal.Close()))
	shown, err := io.ReadAll(screen)
	if !errors.Is(err, syscall.EIO) { // That is how a terminal ends.
		s.must(err)
	}
	_ = cmd.Wait() // The status says it.
	return strings.NewReplacer("\r\n", "\n", s.home, "/home/me").Replace(string(shown)), cmd.ProcessState.ExitCode()
}

func (s *shell) openTerminal() (screen, terminal *os.File) {
	s.t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	s.must(err)
	s.must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	s.must(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	s.must(err)
	return screen, terminal
}
