package examples

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestBuiltInRunnersConform(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Bin(t), "sandwitness-runner-*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no runners: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimPrefix(filepath.Base(path), "sandwitness-runner-")
		t.Run(name, func(t *testing.T) {
			checks, output := conformance(t, sandwitness(t)("runner", "conform", name))
			// Only an attempt of the runner's own, which is named KIND/ACTION, may be skipped.
			skipped := strings.Join(checks["skipped"], " ")
			if len(checks["failed"]) > 0 || strings.Count(skipped, "/") != len(checks["skipped"]) {
				t.Error(output)
			}
		})
	}
}

func TestBubblewrap(t *testing.T) {
	t.Parallel()
	if output, err := exec.Command(testenv.Program(t, "bwrap"), "--ro-bind", "/", "/", "--unshare-net", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "bwrap does not work here: "+string(output))
	}
	command, binary := sandwitness(t), filepath.Join(testenv.Dir(t), "bubblewrap")
	succeed(t, exec.Command("go", "-C", "bubblewrap", "build", "-trimpath", "-o", binary))
	succeed(t, command("runner", "install", "--kind", "machme", "--bundle", binary, "--allow-adhoc", "--service-name", "bubblewrap"))
	conforms(t, command("runner", "conform", "--service-name", "bubblewrap", "--allow", "bubblewrap/allow.yaml", "--deny", "bubblewrap/deny.yaml"), "file/mkfifo")
	succeed(t, command("run", "--runner", "bubblewrap", "bubblewrap/workspace.yaml"))
}

func TestPython(t *testing.T) {
	t.Parallel()
	needPython(t)
	command := sandwitness(t)
	succeed(t, command("runner", "install", "--kind", "byoxpc", "--bundle", pythonBundle, "--allow-adhoc"))
	conforms(t, command("runner", "conform", "--service-name", "com.example.landlock", "--allow", "python/allow.yaml", "--deny", "python/deny.yaml"), "")
	succeed(t, command("run", "--runner", "com.example.landlock", "python/workspace.yaml"))
}
