package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const oneStep = `
policy:
  source: (version 1) (deny default) (allow file-read-metadata)
probe_plan:
  - open_read: /etc/passwd
    expect: deny
`

// A cold run starts three processes, where bubblewrap runs nothing.
func BenchmarkColdRun(b *testing.B) {
	bwrap := testenv.Program(b, "bwrap")
	dir := testenv.Dir(b)
	specimen := filepath.Join(dir, "one-step.yaml")
	if err := os.WriteFile(specimen, []byte(oneStep), 0o600); err != nil {
		b.Fatal(err)
	}
	testenv.Compare(b,
		testenv.Command(b, filepath.Join(testenv.Bin(b), "sandwitness"), "run", specimen),
		testenv.Command(b, bwrap, "--ro-bind", "/", "/", "--unshare-all", "/bin/true"),
	)
}
