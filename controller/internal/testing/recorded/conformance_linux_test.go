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

// notTried lists, by the start of the reason, the cases that get no real attempt.
var notTried = map[string]string{
	"no probe tries this operation alone": "order-11 tree-01 tree-02 tree-03 tree-04 tree-05 tree-06 tree-07 tree-08 tree-09 tree-10 " +
		"spelling-07 target-01 target-02",
	"the address is not 127.0.0.1": "network-02 network-08 network-10 network-11",
	"the runner cannot attempt it": "name-01 name-02 name-03",
	"Linux has no such sysctl":     "name-05",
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
