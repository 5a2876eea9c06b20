package suite

// CoverageOf is the coverage of some runs, whose details must have been kept.
func CoverageOf(runs []*Run) *Coverage {
	coverage := &Coverage{index: map[ruleKey]*CoveredRule{}}
	for _, run := range runs {
		coverage.add(run)
	}
	coverage.finish()
	return coverage
}
