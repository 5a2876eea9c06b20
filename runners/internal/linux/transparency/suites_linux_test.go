package transparency

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

var runSuites = flag.Bool("suites", false, "run CPython's and Go's suites, which take many minutes")

var pythonModules = []string{
	"test_os", "test_posix", "test_shutil", "test_tempfile", "test_io", "test_fcntl", "test_socket", "test_signal",
	"test_subprocess", "test_pty", "test_mmap", "test_multiprocessing_fork", "test_multiprocessing_forkserver",
	"test_multiprocessing_spawn", "test_multiprocessing_main_handling", "test_asyncio",
}

var goPackages = []string{"os", "os/exec", "os/signal", "net", "syscall", "path/filepath"}

func TestPython(t *testing.T) {
	skipUnlessAsked(t)
	python := testenv.Program(t, "/usr/bin/python3.11")
	if _, err := os.Stat("/usr/lib/python3.11/test/test_os.py"); err != nil {
		testenv.Missing(t, "libpython3.11-testsuite is not installed")
	}
	for _, module := range pythonModules {
		t.Run(module, func(t *testing.T) {
			compare(t, module, suite{
				files: map[string]string{"run_cases.py": "testdata/run_cases.py"},
				dir:   "/tmp",
				command: func(cases []string) []string {
					return append([]string{python, "/run/run_cases.py", module}, cases...)
				},
			})
		})
	}
}

func TestGo(t *testing.T) {
	skipUnlessAsked(t)
	goroot := goCommand(t, "env", "GOROOT")
	for _, pkg := range goPackages {
		// To -run, a slash would be a level of subtests.
		name := strings.ReplaceAll(pkg, "/", "_")
		t.Run(name, func(t *testing.T) {
			binary := filepath.Join(t.TempDir(), "suite.test")
			goCommand(t, "test", "-c", "-vet=off", "-o", binary, pkg)
			must(t, os.Chmod(binary, 0o755))
			compare(t, name, suite{
				files: map[string]string{"suite.test": binary, "go": goroot},
				dir:   "/run/go/src/" + pkg,
				command: func(cases []string) []string {
					args := []string{"/run/suite.test", "-test.short", "-test.v=test2json"}
					if len(cases) > 0 {
						args = append(args, "-test.run=^("+strings.Join(cases, "|")+")$")
					}
					return args
				},
			})
		})
	}
}

// The whole harness must see the one thing that the profile denies, and no other.
func TestADenialIsADifference(t *testing.T) {
	const script = `
try() { printf '\026=== RUN %s\n' $1; if eval "$2"; then r=PASS; else r=FAIL; fi; printf '\026--- %s: %s\n' $r $1; }
try allowed 'touch file'
try denied 'touch sandwitness-never'
try ordinary '[ $(id -u) != 0 ]'
try alone '[ $$ -lt 100 ] && [ ! -e /dev/vsock ]'`
	unconfined, confined := suite{dir: "/tmp", command: func([]string) []string { return []string{"/bin/sh", "-c", script} }}.runners(t)
	free := unconfined()
	for _, name := range []string{"allowed", "denied", "ordinary", "alone"} {
		if free.outcomes[name] != passed {
			t.Fatalf("%s does not pass unconfined:\n%s", name, free.output)
		}
	}
	faults := comparison{unconfined, confined, nil, t.Logf}.faults()
	if !slices.EqualFunc(faults, []string{"denied: FAIL"}, strings.HasPrefix) {
		t.Errorf("got %q, want only the denied case", faults)
	}
}

func skipUnlessAsked(t *testing.T) {
	if !*runSuites {
		t.Skip(`"make test-transparency" runs this`)
	}
}

func compare(t *testing.T, name string, s suite) {
	unconfined, confined := s.runners(t)
	for _, fault := range (comparison{unconfined, confined, readSideDoors(t, name), t.Logf}).faults() {
		t.Error(fault)
	}
}

func goCommand(t *testing.T, args ...string) string {
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	must(t, err)
	return strings.TrimSpace(string(output))
}
