package policy

import (
	"slices"
	"strings"
)

// Doubts says what a verdict of Unknown hangs on: each rule that may match, strongest
// first, and the verdict if none does. Opaque is set if one of them cannot be
// evaluated at all.
func (p *Policy) Doubts(op Operation, s *Subject) (outlook string, opaque bool) {
	var parts []string
	for _, rule := range p.Deciders(op) {
		result := yes
		if rule.Filter != nil {
			result, _ = match(rule.Filter, s, p.options.CaseInsensitive)
		}
		if result == yes {
			return strings.Join(append(parts, rule.Verdict.String()), "\n"), opaque || rule.Verdict == Unknown
		}
		if result == maybe {
			parts, opaque = append(parts, rule.Verdict.String()+" "+rule.Filter.String()), opaque || isOpaque(rule.Filter)
		}
	}
	return "", opaque
}

func isOpaque(filter Filter) bool {
	switch f := filter.(type) {
	case All:
		return slices.ContainsFunc(f, isOpaque)
	case Any:
		return slices.ContainsFunc(f, isOpaque)
	case Not:
		return isOpaque(f.Filter)
	case UnixSocket:
		return isOpaque(f.Path)
	case *Regex:
		return f.doubt != "" || !f.never && f.compiled(false) == nil
	case Opaque:
		return true
	}
	return false
}
