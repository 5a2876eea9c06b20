package transparency

import (
	"bufio"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// patience is how long a suite may go without starting or ending a case.
const patience = 2 * time.Minute

type outcome string

const (
	notRun     outcome = ""
	unfinished outcome = "crashed or hung"
	passed     outcome = "PASS"
)

// A result is what became of the cases in one run, by their names.
type result struct {
	outcomes map[string]outcome
	output   string
}

// A runFunc runs the named top-level cases of a suite, or all if none is named.
type runFunc func(cases ...string) result

// A suite is a program that reports its cases as Go's -test.v=test2json does.
type suite struct {
	// files are put in /run, under their keys.
	files   map[string]string
	dir     string
	command func(cases []string) []string
}

// runners returns the two ways to run the suite, which differ only in sandwitness-exec.
func (s suite) runners(t *testing.T) (unconfined, confined runFunc) {
	files := map[string]string{"sandwitness-exec": filepath.Join(testenv.Bin(t), "sandwitness-exec"), "trap-all.sb": profileFile}
	maps.Copy(files, s.files)
	isolated := isolation(t, s.dir, files)
	under := func(launcher ...string) runFunc {
		return func(cases ...string) result { return run(t, slices.Concat(isolated, launcher, s.command(cases))) }
	}
	return under(), under("/run/sandwitness-exec", "-f", "/run/trap-all.sb", "--")
}

var event = regexp.MustCompile(`\x16(?:=== (RUN)|--- (PASS|FAIL|SKIP):) +(\S+)`)

func run(t *testing.T, args []string) result {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = []string{"PATH=/run/go/bin:/usr/bin:/bin", "HOME=/run/home", "LANG=C.UTF-8", "CGO_ENABLED=0", "GOTOOLCHAIN=local"}
	pipe, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	watchdog := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	defer watchdog.Stop()

	outcomes := map[string]outcome{}
	var output strings.Builder
	for lines := bufio.NewReader(pipe); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		output.WriteString(line)
		match := event.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		watchdog.Reset(patience)
		switch name := match[3]; {
		case match[1] == "":
			if outcomes[name] == unfinished {
				outcomes[name] = outcome(match[2])
			}
		case outcomes[name] == notRun || outcomes[name] == passed: // Of two cases with one name, both must pass.
			outcomes[name] = unfinished
		}
	}
	_ = cmd.Wait() // Some cases fail even unconfined.
	return result{outcomes, strings.ReplaceAll(output.String(), "\x16", "")}
}

// tail is the end of the output, which says why a case that ran alone failed.
func (r result) tail() string {
	const limit = 2000
	return r.output[max(0, len(r.output)-limit):]
}
