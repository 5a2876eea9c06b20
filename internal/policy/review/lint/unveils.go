package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// DeadUnveils is [DeadDenies] for a pledge, in which an unveil denies the letters that it lacks.
// The kernel resolves an unveil's path, so only what a shell would have expanded is a flaw.
func DeadUnveils(written *pledge.Spec, compiled *pledge.Pledge, place Place) (findings []diag.Diagnostic) {
	s := newSpeller(place)
	for _, unveil := range written.Unveil {
		name := unveil.Name
		if !mayHoldPlaceholder(name) && !mayHoldPattern(name) && !hasStrayCharacter(name) || policy.Resolve(s.Dir+"/"+name, true, s.Lookup).Exists {
			continue
		}
		f := s.textFlaw(policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: name}, true)
		if f == nil || f.isAlias || f.code == relativePath || f.meant == nil || !isUnveiledWider(compiled, f.meant, unveil.Letters) {
			continue
		}
		if _, isPath := f.meant.(policy.Text); !isPath {
			f.hint = "write the whole path of each file or directory"
		}
		at := diag.Position{File: written.File, Line: unveil.Line}
		message := fmt.Sprintf("the unveil of %s %s, so it protects nothing", syntax.String(name), f.why)
		findings = append(findings, *diag.Errorf(f.code, at, "%s", message).WithHint(f.hint))
	}
	return findings
}

// isUnveiledWider reports whether a file that was meant has a letter beyond those given.
func isUnveiledWider(compiled *pledge.Pledge, meant policy.Filter, letters string) bool {
	// An unveil below the path that was meant would have decided in any case.
	outer := *compiled
	outer.Programs = nil
	if text, isPath := meant.(policy.Text); isPath {
		outer.Unveiled = slices.DeleteFunc(slices.Clone(outer.Unveiled), func(u pledge.Unveiled) bool {
			return u.Path != text.Value && policy.Within(u.Path, text.Value)
		})
		if len(outer.Unveiled) == 0 {
			return false
		}
	}
	model := outer.Policy()
	return anyExample(model, meant, leafFilters(model.Rules()), func(file policy.Subject) bool {
		for letter, action := range map[string]policy.Action{"r": policy.Read, "w": policy.Write, "x": policy.Exec, "c": policy.Create} {
			if !strings.Contains(letters, letter) && model.Judge(action, &file).Verdict == policy.Allow {
				return true
			}
		}
		return false
	})
}
