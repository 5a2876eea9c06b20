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

// gridsOf puts first the grids that need a look.
func gridsOf(all []*suite.Grid, runs []*run) []grid {
	byPath := map[string][]*run{}
	for _, r := range runs {
		byPath[r.Path] = append(byPath[r.Path], r)
	}
	var troubled, calm []grid
	for _, source := range all {
		g := grid{Grid: source, Runs: byPath[source.Path]}
		g.Failed = slices.ContainsFunc(g.Runs, func(r *run) bool { return r.Status == suite.Failed })
		g.Disagrees = slices.ContainsFunc(g.Rows, func(row suite.Row) bool { return row.HostsDisagree })
		if g.Failed || g.Disagrees {
			troubled = append(troubled, g)
		} else {
			calm = append(calm, g)
		}
	}
	grids := slices.Concat(troubled, calm)
	for i := range min(len(grids), mostOpen) {
		grids[i].Open = true
	}
	return grids
}

// Fails reports whether a square's expectation was not met.
func (grid) Fails(square suite.Square) bool { return square.Passed != nil && !*square.Passed }
