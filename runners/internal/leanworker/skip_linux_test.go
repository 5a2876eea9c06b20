//go:build !go1.27

package leanworker_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestOnlyAWorkerSkipsInitialisers(t *testing.T) {
	for _, runner := range []string{"standard", "pledge"} {
		for entry, want := range map[string]bool{"SANDWITNESS_WORKER=1": false, "OTHER=1": true} {
			cmd := exec.Command(filepath.Join(testenv.Bin(t), "sandwitness-runner-"+runner))
			cmd.Env = []string{"GODEBUG=inittrace=1", entry}
			trace, _ := cmd.CombinedOutput() // It fails, as nobody speaks to it.
			if !strings.Contains(string(trace), "init github.com/sandwitness/sandwitness/plugins @") {
				t.Fatalf("%s with %s did not finish initialising:\n%s", runner, entry, trace)
			}
			for _, name := range []string{"google.golang.org/grpc", "google.golang.org/protobuf/reflect/protodesc"} {
				if got := strings.Contains(string(trace), "init "+name+" @"); got != want {
					t.Errorf("%s with %s: initialised %s = %v, want %v", runner, entry, name, got, want)
				}
			}
		}
	}
}
