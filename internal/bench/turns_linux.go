package main

import (
	"slices"
	"time"
)

const (
	fewestRounds = 3
	// rowTime is the usual budget of a row.
	rowTime = 6 * time.Second
	// turnTime is how long a quick command is repeated within one turn.
	turnTime = 100 * time.Millisecond
)

// A trial does some work once, checks the result, and returns how long the work took.
type trial func() (time.Duration, error)

// A result is a trial's median time, or why it has none.
type result struct {
	median time.Duration
	err    error
}

// takeTurns runs the trials by turns, so that a busy machine slows all alike. One that fails drops out.
// Rounds beyond the fewest are added until the budget is spent.
func takeTurns(budget time.Duration, trials ...trial) []result {
	results := make([]result, len(trials))
	times := make([][]time.Duration, len(trials))
	for round, began := 0, time.Now(); wantsRound(round, budget-time.Since(began)); round++ {
		for i, try := range trials {
			for turn := time.Now(); results[i].err == nil && time.Since(turn) < turnTime; {
				var took time.Duration
				took, results[i].err = try()
				times[i] = append(times[i], took)
			}
		}
	}
	for i, all := range times {
		slices.Sort(all)
		results[i].median = (all[len(all)/2] + all[(len(all)-1)/2]) / 2
	}
	return results
}

func wantsRound(done int, left time.Duration) bool {
	if *quick {
		return done == 0
	}
	return done < fewestRounds || left > 0
}
