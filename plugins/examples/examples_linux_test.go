package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

// TestTutorial writes each block of the page that names a file, and runs its commands.
func TestTutorial(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/plugins.md")
	must(t, err)
	checkout, err := filepath.Abs("../..")
	must(t, err)
	dir, script := testenv.Dir(t), ""
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+) ?(\\S*)\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		if language, name, text := block[1], block[2], block[3]; name != "" {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		} else if language == "sh" {
			script += text
		}
	}
	shell := exec.Command("sh", "-exc", script)
	shell.Dir = dir
	shell.Env = append(os.Environ(), "CHECKOUT="+checkout, "SANDWITNESS_HOME="+testenv.Dir(t), "GOSUMDB=off",
		"PATH="+testenv.Bin(t)+":"+os.Getenv("PATH"))
	if output := succeed(t, shell); !strings.Contains(output, "EMFILE") {
		t.Errorf("the page's specimen shows no denial:\n%s", output)
	}
}
