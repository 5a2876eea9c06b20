package recorded_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/recorded"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// notTried lists, by the start of the reason, the cases that doctor does not attempt on Linux.
var notTried = map[string]string{
	"no probe tries this operation": "order-11 tree-02 " + // clonefile is macOS's
		"tree-04 tree-05 tree-06 " + // so are NVRAM and APFS snapshots
		"target-01 target-02 " + // and proc_pidinfo
		"tree-03 spelling-07 tree-09", // TestCallsWithNoProbeAgreeWithTheRecord tries these
	"the runner cannot attempt it":    "name-01 name-02 name-03", // Mach services
	"it turns on a firmlink":          "more-01 more-03",
	"it turns on a Mac's file system": "more-05 more-07 more-09",
}

func TestRealAttemptsAgreeWithTheRecord(t *testing.T) {
	command := exec.Command(filepath.Join(testenv.Bin(t), "sandwitness"), "doctor", "--conformance", "--format", "json")
	command.Env = []string{"HOME=" + testenv.Dir(t)}
	output, err := command.Output()
	if err != nil {
		t.Error(err)
	}
	var printed envelope.Envelope[recorded.Report]
	if err := json.Unmarshal(output, &printed); err != nil {
		t.Fatal(err)
	}
	corpora := printed.Data.Corpora
	if len(corpora) != 2 || len(corpora[0].Results) == 0 || len(corpora[1].Results) != 112 {
		t.Fatalf("verdicts are missing:\n%s", output)
	}
	for _, result := range slices.Concat(corpora[0].Results, corpora[1].Results) {
		status, reason := recorded.Agrees, ""
		for listed, ids := range notTried {
			if slices.Contains(strings.Fields(ids), result.ID) {
				status, reason = recorded.NotTried, listed
			}
		}
		if result.Status != status || !strings.HasPrefix(result.Reason, reason) {
			t.Errorf("got %s, want %s %s", result, status, reason)
		}
	}
}

// pythonCalls try the operations that Linux has and no probe tries, on the file or folder at path.
var pythonCalls = map[string]struct{ prepare, attempt string }{
	"file-map-executable": {"open(path, 'w').write('x')", "mmap.mmap(os.open(path, os.O_RDONLY), 1, prot=mmap.PROT_READ | mmap.PROT_EXEC)"},
	"file-chroot":         {"os.mkdir(path)", "os.chroot(path)"},
}

// verdictOn runs a Python statement under a profile, as the root of a user namespace, who may chroot.
func verdictOn(t *testing.T, profile, statement, path string) string {
	t.Helper()
	script := "import mmap, os, sys\npath = sys.argv[1]\ntry: " + statement + "; print('allow')\nexcept PermissionError: print('deny')"
	command := exec.Command(filepath.Join(testenv.Bin(t), "sandwitness-exec"), "-p", profile, testenv.Program(t, "python3"), "-IB", "-c", script, path)
	if os.Getuid() != 0 {
		command.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
	}
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if command.Process == nil && command.SysProcAttr != nil {
		testenv.Missing(t, "a user namespace: "+err.Error())
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func TestCallsWithNoProbeAgreeWithTheRecord(t *testing.T) {
	cases, err := recorded.Cases()
	if err != nil {
		t.Fatal(err)
	}
	var tried []string
	for _, c := range cases {
		call, found := pythonCalls[c.Operation]
		if !found {
			continue
		}
		tried = append(tried, c.ID)
		inDir := strings.NewReplacer("/private/tmp", testenv.Dir(t))
		path := inDir.Replace(c.Filter.Value)
		control := "os.makedirs(os.path.dirname(path), exist_ok=True); " + call.prepare + "; " + call.attempt
		if got := verdictOn(t, "(version 1)(allow default)", control, path); got != "allow" {
			t.Fatalf("%s: with everything allowed, the verdict is %q", c.ID, got)
		}
		const toStartPython = "(allow file-read* process-exec* process-fork sysctl-read)"
		if got := verdictOn(t, inDir.Replace(c.Profile)+toStartPython, call.attempt, path); got != c.Expect {
			t.Errorf("%s: got %q, want %q", c.ID, got, c.Expect)
		}
	}
	if want := []string{"tree-03", "tree-09", "spelling-07"}; !slices.Equal(tried, want) {
		t.Errorf("tried %v, want %v", tried, want)
	}
}
