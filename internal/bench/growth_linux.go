package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// growthTable measures each job at its usual size and at ten times that.
func (w *workspace) growthTable() (string, error) {
	var rows [][]string
	for _, g := range []struct {
		name  string
		usual int
		job   func(n int) job
	}{
		{"Rules in a profile", 1000, w.manyRules},
		{"Steps in a specimen", 400, func(n int) job { return w.suite(1, n) }},
		{"Specimens in a suite", 50, func(n int) job { return w.suite(n, 10) }},
		{"Denials in a log", 2000, w.manyDenials},
		{"Threads in a program", 100, w.manyThreads},
	} {
		if !w.wanted(g.name) {
			continue
		}
		n := size(g.usual)
		small, large := g.job(n), g.job(10*n)
		if err := cmp.Or(small.setUp(), large.setUp()); err != nil {
			return "", err
		}
		var smallKiB, largeKiB int
		results := takeTurns(rowTime, w.metered(small, &smallKiB), w.metered(large, &largeKiB))
		if err := cmp.Or(results[0].err, results[1].err); err != nil {
			return "", fmt.Errorf("%s: %w", g.name, err)
		}
		rows = append(rows, []string{g.name, grouped(n) + " → " + grouped(10*n),
			milliseconds(results[0].median) + " → " + milliseconds(results[1].median), ratio(results[1].median, results[0].median),
			fmt.Sprintf("%d → %d", smallKiB/1024, largeKiB/1024)})
	}
	return table([]string{"What grows", "Size", "CPU time in ms", "Ratio", "Peak memory in MiB"}, rows), nil
}

// metered returns a trial that gives a job's CPU time, and keeps the most memory that any one of its processes had.
// The memory comes from GNU time, since the kernel would count ours in that of a child that we start.
func (w *workspace) metered(j job, peakKiB *int) trial {
	report := w.dir + "/peak"
	try := j.in(sandbox{"time", fixed("time", "-f", "%M", "-o", report)})
	return func() (time.Duration, error) {
		before := childrenCPU()
		if _, err := try(); err != nil {
			return 0, err
		}
		used := childrenCPU() - before
		text, readErr := os.ReadFile(report)
		kiB, err := strconv.Atoi(strings.TrimSpace(string(text)))
		*peakKiB = max(*peakKiB, kiB)
		return used, cmp.Or(readErr, err)
	}
}

func childrenCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// manyRules starts a program under a profile that denies n folders, and tries the last of them.
func (w *workspace) manyRules(n int) job {
	path := fmt.Sprintf("%s/rules-%d.sb", w.home, n)
	folder := func(i int) string { return fmt.Sprintf("%s/folders/%d", w.home, i) }
	return job{
		dir: w.project, argv: []string{"sandwitness-exec", "-f", path, "sh", "-c", `cat "$0" || echo denied`, folder(n-1) + "/file"},
		setUp: func() error {
			var profile strings.Builder
			profile.WriteString("(version 1) (allow default)\n")
			for i := range n {
				fmt.Fprintf(&profile, "(deny file-read* file-write* (subpath %q))\n", folder(i))
			}
			return errors.Join(write(path, profile.String()), write(folder(n-1)+"/file", "read\n"))
		},
		check: prints("denied\n"),
	}
}

// manyDenials has a program refused n different files, and logs each.
func (w *workspace) manyDenials(n int) job {
	const script = `i=0; while [ $((i += 1)) -le $1 ]; do true >"$HOME/denied-$i"; done 2>/dev/null; true`
	log := w.dir + "/denials.jsonl"
	return job{
		dir:   w.project,
		argv:  []string{"sandwitness-exec", "--log", log, "-p", usualProfile, "-DHERE=" + w.project, "-DKEYS=" + w.home + "/.ssh", "sh", "denials.sh", strconv.Itoa(n)},
		setUp: func() error { return write(w.project+"/denials.sh", script) },
		reset: func() error { return os.RemoveAll(log) },
		check: func(string) error {
			output, err := run(w.dir, "grep", "-c", "/denied-", log)
			return cmp.Or(err, prints(fmt.Sprintln(n))(output))
		},
	}
}

// manyThreads has n threads alive at once, each of which opens a file 20 times through the broker.
func (w *workspace) manyThreads(n int) job {
	const program = `import os, sys, threading
count, done = int(sys.argv[1]), []
everyone = threading.Barrier(count)
def work():
    everyone.wait()
    for _ in range(20):
        os.close(os.open("threads.py", os.O_RDONLY))
    done.append(1)
threads = [threading.Thread(target=work) for _ in range(count)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(len(done))
`
	return job{
		dir: w.project, argv: append(w.ours("every read brokered", brokeredProfile).prefix(w.project), "python3", "threads.py", strconv.Itoa(n)),
		setUp: func() error { return write(w.project+"/threads.py", program) },
		check: prints(fmt.Sprintln(n)),
	}
}
