package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func eventually(ts *testscript.TestScript, complaint string, done func() bool) {
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%s", complaint)
		}
	}
}

// status returns a process's state and parent, or nothing if it does not exist.
func status(pid string) (state, parent string) {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	if err != nil {
		return "", ""
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	return fields[0], fields[1]
}

// cmdLineage waits for a spawned program to write its pid to a file that matches
// a pattern, and sets $PROGRAM, $WORKER and $RUNNER to it and its ancestors.
func cmdLineage(ts *testscript.TestScript, _ bool, args []string) {
	var pid string
	eventually(ts, "no program wrote "+args[0], func() bool {
		files, err := filepath.Glob(ts.MkAbs(args[0]))
		ts.Check(err)
		if len(files) == 0 {
			return false
		}
		var complete bool
		pid, complete = strings.CutSuffix(ts.ReadFile(files[0]), "\n")
		return complete
	})
	for _, name := range []string{"PROGRAM", "WORKER", "RUNNER"} {
		ts.Setenv(name, pid)
		_, pid = status(pid)
	}
	for _, background := range ts.BackgroundCmds() {
		if pid == strconv.Itoa(background.Process.Pid) {
			return
		}
	}
	ts.Fatalf("the runner's parent, %q, is not a command of this script", pid)
}

// cmdSigkill kills a process that lineage found.
func cmdSigkill(ts *testscript.TestScript, _ bool, args []string) {
	if !slices.Contains([]string{ts.Getenv("WORKER"), ts.Getenv("RUNNER")}, args[0]) {
		ts.Fatalf("%s is neither $WORKER nor $RUNNER", args[0])
	}
	pid, err := strconv.Atoi(args[0])
	ts.Check(err)
	ts.Check(syscall.Kill(pid, syscall.SIGKILL))
}

// cmdGone asserts that each process is dead, or soon is. In a container an
// orphan may stay a zombie.
func cmdGone(ts *testscript.TestScript, _ bool, pids []string) {
	for _, pid := range pids {
		_, err := strconv.Atoi(pid)
		ts.Check(err)
		eventually(ts, "process "+pid+" is still running", func() bool {
			state, _ := status(pid)
			return state == "" || state == "Z"
		})
	}
}
