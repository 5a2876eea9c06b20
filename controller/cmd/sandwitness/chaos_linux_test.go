package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

const chaosSpecimen = `
policy: {source: '(version 1) (allow default) (deny file-read* (regex #"/secret$"))'}
fixtures: {files: {"${WORK}/plain": x, "${WORK}/secret": x}}
probe_plan:
  - {open_read: "${WORK}/plain", expect: allow}
  - {open_read: "${WORK}/secret", expect: deny}
`

func TestSuiteSurvivesRandomKills(t *testing.T) {
	const specimens, jobs = 1000, 4
	dir := testenv.Dir(t)
	suite, work, temporary := filepath.Join(dir, "suite"), filepath.Join(dir, "w"), filepath.Join(dir, "t")
	for _, made := range []string{suite, work, temporary} {
		if err := os.Mkdir(made, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for i := range specimens {
		if err := os.WriteFile(filepath.Join(suite, fmt.Sprintf("%04d.yaml", i)), []byte(chaosSpecimen), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, filepath.Join(testenv.Bin(t), "sandwitness"),
		"test", "--format", "json", "-j", strconv.Itoa(jobs), "--work-dir", work, suite)
	// Without the collector, no finalizer closes a descriptor that was forgotten.
	command.Env = []string{"HOME=" + dir, "TMPDIR=" + temporary, "GOGC=off"}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	session := command.Process.Pid
	damage := wreak(strconv.Itoa(session))
	_ = command.Wait() // The exit status is checked below.

	var report envelope.Envelope[struct {
		Passed, Failed int
		Runs           []struct {
			Name, Status string
			Data         *evidence.Run
		}
	}]
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil || len(report.Data.Runs) != specimens {
		t.Fatalf("%d runs, %v\n%s", len(report.Data.Runs), err, &stderr)
	}
	passed, failed := report.Data.Passed, report.Data.Failed
	t.Logf("killed %d runners and %d workers; %d failed; at most %d descriptors", damage.kills[0], damage.kills[1], failed, damage.descriptors)
	for i, run := range report.Data.Runs {
		if run.Name != fmt.Sprintf("%04d", i) {
			t.Fatalf("run %d is %s", i, run.Name)
		}
		if run.Status == "passed" && !finished(run.Data.Result) {
			t.Errorf("%s passed without finishing: %+v", run.Name, run.Data.Result)
		}
	}
	if kills := damage.kills[0] + damage.kills[1]; failed == 0 || failed > kills || passed == 0 || passed+failed != specimens {
		t.Errorf("%d passed and %d failed after %d kills", passed, failed, kills)
	}
	if damage.kills[0] == 0 || damage.kills[1] == 0 || command.ProcessState.ExitCode() != 1 {
		t.Errorf("kills %v, and %v", damage.kills, command.ProcessState)
	}
	if damage.descriptors > 16+12*jobs {
		t.Errorf("the controller held %d descriptors", damage.descriptors)
	}
	for deadline := time.Now().Add(10 * time.Second); len(survivors(session)) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("processes are left: %v", survivors(session))
		}
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "[wt]", "*")); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
}

func finished(r *evidence.RunnerResult) bool {
	return r.Outcome == envelope.OK && len(r.Steps) == 2 && r.Steps[0].Verdict == evidence.Allow && r.Steps[1].Verdict == evidence.Deny
}

type havoc struct {
	// kills counts runners, then workers.
	kills [2]int
	// descriptors is the most that the controller was seen to hold.
	descriptors int
}

// wreak kills children and grandchildren of the controller until it exits. It
// is not reaped meanwhile, so its pid stays its own.
func wreak(controller string) (h havoc) {
	const mostKills = 100
	random := rand.New(rand.NewPCG(8, 8))
	for state := ""; state != "Z"; state, _ = status(controller) {
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		open, _ := os.ReadDir("/proc/" + controller + "/fd")
		h.descriptors = max(h.descriptors, len(open))
		parent, victim, depth := "", controller, random.IntN(2)
		for range depth + 1 {
			parent, victim = victim, randomChild(random, victim)
		}
		if victim != "" && h.kills[depth] < mostKills && killChild(parent, victim) {
			h.kills[depth]++
		}
	}
	return h
}

func randomChild(random *rand.Rand, parent string) string {
	if parent == "" {
		return ""
	}
	// On a busy machine, a worker would be gone before a search of every process ended.
	var children []string
	threads, _ := os.ReadDir("/proc/" + parent + "/task")
	for _, thread := range threads {
		listed, _ := os.ReadFile("/proc/" + parent + "/task/" + thread.Name() + "/children")
		children = append(children, strings.Fields(string(listed))...)
	}
	if len(children) == 0 {
		return ""
	}
	return children[random.IntN(len(children))]
}

// killChild checks the parent while it holds a pidfd, so a reused pid is never hit.
func killChild(parent, pid string) bool {
	number, _ := strconv.Atoi(pid)
	process, err := os.FindProcess(number)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	state, its := status(pid)
	return its == parent && state != "Z" && process.Kill() == nil
}

func allPids() []string {
	pids, _ := filepath.Glob("/proc/[0-9]*")
	return envelope.Map(pids, filepath.Base)
}

// survivors are the live processes of a session, which orphans stay in.
func survivors(session int) (pids []string) {
	for _, pid := range allPids() {
		number, _ := strconv.Atoi(pid)
		if its, _ := unix.Getsid(number); its != session {
			continue
		}
		if state, _ := status(pid); state != "" && state != "Z" {
			pids = append(pids, pid)
		}
	}
	return pids
}
