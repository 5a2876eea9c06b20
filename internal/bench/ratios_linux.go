package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// A launch is the least that a test can do with bubblewrap to try one thing.
var launch = sandbox{"a launch", fixed("bwrap", "--ro-bind", "/", "/", "--unshare-all")}

// ratiosTable sets our other modes and commands beside a baseline.
func (w *workspace) ratiosTable() (string, error) {
	agent := sandbox{"`app run agent`", fixed("sandwitness", "app", "run", "agent", "--no-network", "--allow-exec", w.goRoot, "--")}
	kernel, brokered := w.ours("kernel mode", kernelProfile, "--enforce", "kernel"), w.ours("every read brokered", brokeredProfile)
	for _, box := range []sandbox{agent, kernel, brokered} {
		if err := w.checkPolicy(box, w.project); err != nil {
			return "", fmt.Errorf("%q: %w", box.prefix(w.project), err)
		}
	}
	type comparison struct {
		name, baselineName string
		job                job
		subject, baseline  trial
	}
	beside := func(j job, how string, box, base sandbox) comparison {
		return comparison{j.name + ", " + how, base.name, j, j.in(box), j.in(base)}
	}
	const steps = 10
	specimens := size(500)
	cold, suite := w.coldRun(), w.suite(specimens, steps)

	var rows [][]string
	for _, c := range []comparison{
		beside(w.startUp(), agent.name, agent, w.bubblewrap()),
		beside(w.goBuild(), agent.name, agent, unconfined),
		beside(w.npmInstall(), agent.name, agent, unconfined),
		beside(w.startUp(), kernel.name, kernel, w.bubblewrap()),
		beside(w.grep(true), kernel.name, kernel, unconfined),
		beside(w.grep(true), brokered.name, brokered, unconfined),
		beside(w.grep(false), brokered.name, brokered, unconfined),
		{"A cold `run` of one step", launch.name, cold, cold.in(unconfined), w.startUp().in(launch)},
		{fmt.Sprintf("`test` of %d specimens of %d steps", specimens, steps), "a launch for each step", suite, suite.in(unconfined), w.launches(specimens * steps)},
	} {
		if !w.wanted(c.name) {
			continue
		}
		if err := c.job.prepare(); err != nil {
			return "", err
		}
		results := takeTurns(rowTime/2, c.subject, c.baseline)
		ours, base := results[0], results[1]
		if err := cmp.Or(ours.err, base.err); err != nil {
			return "", fmt.Errorf("%s: %w", c.name, err)
		}
		rows = append(rows, []string{c.name, milliseconds(ours.median), c.baselineName, milliseconds(base.median), ratio(ours.median, base.median)})
	}
	return table([]string{"Job", "Time in ms", "Baseline", "Its time in ms", "Ratio"}, rows), nil
}

// launches estimates the time of many launches, one at a time on each core, from a twentieth of them.
func (w *workspace) launches(count int) trial {
	one, cores := w.startUp().in(launch), runtime.NumCPU()
	each := max(1, count/20/cores)
	return func() (time.Duration, error) {
		failures := make([]error, cores)
		var group sync.WaitGroup
		began := time.Now()
		for core := range cores {
			group.Go(func() {
				for i := 0; i < each && failures[core] == nil; i++ {
					_, failures[core] = one()
				}
			})
		}
		group.Wait()
		return time.Since(began) * time.Duration(count) / time.Duration(each*cores), errors.Join(failures...)
	}
}
