package workday

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// isolated is set in the copy of this binary that runs in its own namespaces. It holds the user id outside them.
const isolated = "WORKDAY_ISOLATED"

// homes is an empty folder in those namespaces. It is outside /tmp, which some sandboxes open.
const homes = "/var/tmp"

// TestMain runs the tests as an ordinary user who has no network but loopback,
// and who shares no temporary folder with the rest of the machine.
func TestMain(m *testing.M) {
	bwrap, err := exec.LookPath("bwrap")
	if os.Getenv(isolated) != "" || err != nil {
		os.Exit(m.Run())
	}
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	bin := testenv.Bin(outside{})
	cmd := exec.Command(bwrap, "--dev-bind", "/", "/", "--die-with-parent",
		"--unshare-net", "--unshare-ipc", "--unshare-user", "--uid", "1000", "--gid", "1000",
		"--dev", "/dev", "--tmpfs", "/dev/shm", "--tmpfs", homes)
	cmd.Args = append(cmd.Args, testenv.OwnTmp(bin, filepath.Dir(self))...)
	cmd.Args = append(append(cmd.Args, self), os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolated+"="+strconv.Itoa(os.Getuid()), "SANDWITNESS_TEST_BIN="+bin)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		if !errors.As(err, new(*exec.ExitError)) {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
}

// outside lets TestMain call testenv.
type outside struct{ testing.TB }

func (outside) Helper()                           {}
func (outside) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
