package recorded_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/recorded"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// notTried lists, by the start of the reason, the cases that get no real attempt on Linux.
var notTried = map[string]string{
	"no probe tries this operation": "order-11 tree-02 " + // clonefile is macOS's
		"tree-04 tree-05 tree-06 " + // so are NVRAM and APFS snapshots
		"target-01 target-02 " + // and proc_pidinfo
		"tree-03 spelling-07 " + // file-map-executable governs nothing on Linux
		"tree-09", // chroot is a side door, which is shut whatever the rule for it says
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
