//go:build linux

package broker

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

func TestAHandleOfAnEndedProcessIsReplaced(t *testing.T) {
	ended := exec.CommandContext(t.Context(), "true")
	if err := ended.Start(); err != nil {
		t.Fatal(err)
	}
	var kept handles
	defer kept.close()
	opens := 0
	// One key stands for both processes, as when an id is reused.
	use := func(pid int) {
		t.Helper()
		fd, err := kept.use(1, func() (int, error) {
			opens++
			return unix.Open(procfs.Dir(pid), unix.O_PATH|unix.O_CLOEXEC, 0)
		}, func(dir int) (int, error) { return unix.Openat(dir, "stat", unix.O_PATH|unix.O_CLOEXEC, 0) })
		if err != nil {
			t.Fatal(err)
		}
		unix.Close(fd)
	}
	use(ended.Process.Pid)
	if err := ended.Wait(); err != nil {
		t.Fatal(err)
	}
	use(os.Getpid())
	use(os.Getpid())
	if opens != 2 {
		t.Errorf("%d handles were opened, want one for each process", opens)
	}
}
