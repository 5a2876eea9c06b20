package lint

func (l *linter) checkDeadRules() {}
