package htmlreport

import (
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
)

type grid struct {
	*suite.Grid
	// Runs has one for each column.
	Runs                    []*run
	Failed, Disagrees, Open bool
}

// gridsOf puts first the grids that have a failure or a disagreement.
func gridsOf(all []*suite.Grid, runs []*run) []grid {
	byPath := map[string][]*run{}
	for _, r := range runs {
		byPath[r.Path] = append(byPath[r.Path], r)
	}
	var first, rest []grid
	for _, source := range all {
		g := grid{Grid: source, Runs: byPath[source.Path]}
		g.Failed = slices.ContainsFunc(g.Runs, func(r *run) bool { return r.Status == suite.Failed })
		g.Disagrees = slices.ContainsFunc(g.Rows, func(row suite.Row) bool { return row.HostsDisagree })
		if g.Failed || g.Disagrees {
			first = append(first, g)
		} else {
			rest = append(rest, g)
		}
	}
	grids := slices.Concat(first, rest)
	for i := range min(len(grids), mostOpen) {
		grids[i].Open = true
	}
	return grids
}
