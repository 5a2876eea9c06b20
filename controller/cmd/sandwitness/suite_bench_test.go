//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// writeSuite makes specimens that each read a file that is allowed and one that is
// denied, by turns.
func writeSuite(b *testing.B, specimens, steps int) string {
	const head = `policy:
  source: (version 1) (allow default) (deny file-read* (literal (string-append (param "WORK") "/secret")))
fixtures:
  files: {"${WORK}/open": x, "${WORK}/secret": x}
probe_plan:
`
	const pair = `  - {open_read: "${WORK}/open", expect: allow}
  - {open_read: "${WORK}/secret", expect: deny}
`
	dir := testenv.Dir(b)
	for i := range specimens {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d.yaml", i)), []byte(head+strings.Repeat(pair, steps/2)), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

// testSuite runs a suite, and keeps the most memory that any of its processes had.
func testSuite(b *testing.B, dir string, mebibytes *float64) func() {
	return func() {
		cmd := exec.Command(filepath.Join(testenv.Bin(b), "sandwitness"), "test", dir)
		if err := cmd.Run(); err != nil {
			b.Fatalf("%s: %v", cmd, err)
		}
		*mebibytes = max(*mebibytes, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	}
}

// BenchmarkSuite sets 1,000 specimens of 10 steps against a bubblewrap launch for
// each probe, with as many jobs. The other cases set ten times the work against it.
func BenchmarkSuite(b *testing.B) {
	base := writeSuite(b, 1000, 10)
	b.Run("against-bwrap", func(b *testing.B) {
		launch := testenv.Command(b, testenv.Program(b, "bwrap"), "--ro-bind", "/", "/", "--unshare-all", "/bin/true")
		testenv.CompareLong(b, testSuite(b, base, new(float64)), func() {
			var jobs sync.WaitGroup
			for range runtime.NumCPU() {
				jobs.Go(func() {
					for range 10_000 / runtime.NumCPU() {
						launch()
					}
				})
			}
			jobs.Wait()
		})
	})
	for _, c := range []struct {
		name             string
		specimens, steps int
	}{{"10x-specimens", 10_000, 10}, {"10x-steps", 1000, 100}} {
		b.Run(c.name, func(b *testing.B) {
			var peak float64
			testenv.CompareLong(b, testSuite(b, writeSuite(b, c.specimens, c.steps), &peak), testSuite(b, base, new(float64)))
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}
