package specimens

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// The script has two network namespaces of its own, which stand for this machine and another.
func TestAppsKeepToTheirOwnSockets(t *testing.T) {
	// Not a version manager's programs, which live under the real home directory.
	t.Setenv("PATH", "/usr/bin:/bin:/usr/sbin:/sbin:"+os.Getenv("PATH"))
	testenv.Program(t, "ip")
	python, unshare := testenv.Program(t, "python3"), testenv.Program(t, "unshare")
	if out, err := exec.CommandContext(t.Context(), unshare, "-rn", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "user namespaces cannot be made: "+string(out))
	}
	for _, user := range []string{"root", "ordinary"} {
		t.Run(user, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), unshare, "-rn", python, filepath.Join(testenv.Root(), "specimens/testdata/network.py"),
				user, filepath.Join(testenv.Bin(t), "sandwitness-exec"), filepath.Join(testenv.Root(), "specimens/apps"))
			cmd.Dir = testenv.Dir(t)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
