package scaffold

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// A miss is one way of falling just outside a filter. Any one of its targets shows it.
type miss struct {
	how     string
	targets []target
}

// around returns the misses of the parts of an alternative that let something through: an
// allow's own, and the exceptions to a deny.
func (p *plan) around(a *alternative, verdict policy.Verdict, op format.Operation) (misses []miss) {
	hasRegex := false
	for _, leaf := range a.leaves {
		if leaf.Negated == (verdict == policy.Allow) {
			continue
		}
		switch f := leaf.Filter.(type) {
		case policy.Text:
			misses = append(misses, p.aroundText(f)...)
		case policy.Address:
			misses = append(misses, p.aroundAddress(f)...)
		case policy.Host:
			misses = append(misses, p.aroundHost(f.Pattern)...)
		case policy.Target:
			for i := range processes {
				misses = append(misses, miss{"another process", processes[i : i+1]})
			}
		case *policy.Regex:
			hasRegex = true
			misses = append(misses, p.pastDeadAnchor(a, f, op)...)
		}
	}
	if !hasRegex && !a.isCompound() {
		return misses
	}
	for _, t := range p.classesOf(a, op) {
		if a.isCompound() {
			misses = append(misses, miss{"not all that it requires", []target{t}})
		}
		if hasRegex && a.mayMatch(op, t) == (verdict == policy.Allow) {
			misses = append(misses, aroundMatch(t)...)
		}
	}
	return misses
}

func (p *plan) aroundText(f policy.Text) []miss {
	own := textTarget(f)
	longer := miss{"a longer name", []target{{own.kind, own.value + "-other"}}}
	if f.Key != policy.PathKey {
		// The parts of a name are joined by dots, or now and then by slashes.
		stem := own.value[:strings.LastIndexAny(strings.TrimRight(own.value, "./"), "./")+1]
		return []miss{longer, {"a sibling", []target{{own.kind, stem + "other"}}}}
	}
	parent := path.Dir(own.value)
	sibling := target{"path", path.Join(parent, "other")}
	misses := []miss{{"the folder above", []target{{"path", parent}}}}
	switch {
	case own.value == "/":
	case f.Match == policy.Prefix:
		misses = append(misses, miss{"a sibling", []target{sibling}})
	default:
		longer.targets = append(longer.targets, sibling)
		misses = append(misses, longer)
	}
	if f.Match == policy.Literal {
		below := []target{{"path", path.Join(own.value, "file")}}
		if p.Environment.OS == "macos" {
			// A regex may allow what is below. A subpath ignores case on a Mac, and a regex may not.
			below = append(below, target{"path", path.Join(parent, strings.ToUpper(path.Base(own.value)), "file")})
		}
		misses = append(misses, miss{"a path below", below})
	}
	return misses
}

// pastDeadAnchor is for a regex that matches no path only because it starts with ^, as "^~/notes" does.
func (p *plan) pastDeadAnchor(a *alternative, f *policy.Regex, op format.Operation) []miss {
	pattern, anchored := strings.CutPrefix(f.Pattern, "^")
	loose, err := policy.NewRegex(f.Key, pattern)
	if !anchored || err != nil || f.Key != policy.PathKey || len(p.inside(a, op)) > 0 {
		return nil
	}
	return []miss{{"another start", p.inside(p.alternativesOf(a.rule.Operation, loose)[0], op)}}
}

// aroundMatch goes past each end of a text that a regex matches.
func aroundMatch(t target) []miss {
	after, before := []target{{t.kind, t.value + "-other"}}, target{t.kind, "other-" + t.value}
	if t.kind == "path" {
		after, before = append(after, target{"path", path.Join(t.value, "file")}), target{"path", path.Join("/other", t.value)}
	}
	return []miss{{"a longer name", after}, {"another start", []target{before}}}
}
