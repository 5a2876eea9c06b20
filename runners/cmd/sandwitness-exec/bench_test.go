//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

const (
	// benchWorkspace is a deny-default profile that both modes accept.
	benchWorkspace = `(version 1) (deny default) (import "system.sb") (allow process* file-read-metadata signal)
		(allow file-read* (subpath "/usr" "/etc" "/proc" (param "TREE")))`
	benchWrites = `(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev" (param "OUT")))`
	// benchSecrets has every open and stat go through the broker.
	benchSecrets = `(deny file-read* (regex #"/\.env$"))`
	benchReads   = `(version 1) (allow default)` + benchSecrets
)

func benchConfined(b *testing.B, mode, profile string, params ...string) []string {
	return slices.Concat([]string{filepath.Join(testenv.Bin(b), "sandwitness-exec"), "--enforce", mode, "-p", profile}, params)
}

func benchCommand(b *testing.B, words ...[]string) func() {
	command := slices.Concat(words...)
	return testenv.Command(b, command[0], command[1:]...)
}

func BenchmarkStartUp(b *testing.B) {
	bwrap := []string{testenv.Program(b, "bwrap"), "--ro-bind", "/", "/", "--unshare-all"}
	program := []string{"/bin/true"}
	for _, mode := range []string{"kernel", "exact"} {
		b.Run(mode, func(b *testing.B) {
			testenv.Compare(b, benchCommand(b, benchConfined(b, mode, benchWorkspace, "-DTREE=/opt"), program), benchCommand(b, bwrap, program))
		})
	}
}

// BenchmarkGrep opens each of Go's own source files.
func BenchmarkGrep(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	tree, err := filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(root)), "src"))
	if err != nil {
		b.Fatal(err)
	}
	grep := []string{testenv.Program(b, "grep"), "-r", "func Gettid", tree}
	oneCore := []string{testenv.Program(b, "taskset"), "-c", "0"}
	for _, c := range []struct {
		name           string
		cores, wrapper []string
	}{
		{"kernel", oneCore, benchConfined(b, "kernel", benchWorkspace, "-DTREE="+tree)},
		{"exact-writes", oneCore, benchConfined(b, "exact", benchWrites, "-DOUT=/tmp")},
		{"exact-reads", oneCore, benchConfined(b, "exact", benchReads)},
		{"exact-reads-all-cores", nil, benchConfined(b, "exact", benchReads)},
		{"strace", oneCore, []string{testenv.Program(b, "strace"), "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", os.DevNull}},
	} {
		b.Run(c.name, func(b *testing.B) {
			testenv.Compare(b, benchCommand(b, c.cores, c.wrapper, grep), benchCommand(b, c.cores, grep))
		})
	}
}

// BenchmarkGoBuild builds this project from an empty cache, with reads and writes brokered.
func BenchmarkGoBuild(b *testing.B) {
	dir := testenv.Dir(b)
	build := func(wrapper []string) func() {
		return func() {
			out, err := os.MkdirTemp(dir, "")
			if err != nil {
				b.Fatal(err)
			}
			benchCommand(b, wrapper, []string{"env", "GOCACHE=" + out, "GOTMPDIR=" + out, "go", "-C", "../../..",
				"build", "-buildvcs=false", "-o", out + "/bin/", "./controller/cmd/...", "./runners/cmd/..."})()
		}
	}
	testenv.CompareLong(b, build(benchConfined(b, "exact", benchWrites+benchSecrets, "-DOUT="+dir)), build(nil))
}

// BenchmarkBrokerMemory reports the broker's resident memory after 100,000 calls,
// and after a million. One in ten is denied.
func BenchmarkBrokerMemory(b *testing.B) {
	dir := testenv.Dir(b)
	if err := os.WriteFile(filepath.Join(dir, ".env"), nil, 0o600); err != nil {
		b.Fatal(err)
	}
	const script = `for round in 1 2 3 4 5 6 7 8 9 10; do
		i=0; while [ $((i += 1)) -le 10000 ]; do
			[ -e "$1/.env" ]; for j in 1 2 3 4; do [ -e /etc/passwd ]; true </etc/passwd; done; [ -e "$1/absent" ]
		done; echo $PPID; read -r _
	done`
	for b.Loop() {
		words := append(benchConfined(b, "exact", benchReads), "sh", "-c", script, "sh", dir)
		resident := benchResident(b, exec.Command(words[0], words[1:]...))
		b.ReportMetric(resident[0], "MiB-at-100k")
		b.ReportMetric(resident[len(resident)-1], "MiB-at-1M")
	}
}

// benchResident measures the process whose pid the command prints, each time it does.
func benchResident(b *testing.B, cmd *exec.Cmd) (mebibytes []float64) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil || inErr != nil || outErr != nil {
		b.Fatal(err, inErr, outErr)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); fmt.Fprintln(in) {
		pid, _ := strconv.Atoi(lines.Text())
		status, err := procfs.ReadStatus(pid)
		if err != nil {
			b.Fatal(err)
		}
		mebibytes = append(mebibytes, float64(status.Number("VmRSS", 10))/1024)
	}
	if err := cmd.Wait(); err != nil || len(mebibytes) != 10 {
		b.Fatalf("%d rounds: %v", len(mebibytes), err)
	}
	return mebibytes
}
