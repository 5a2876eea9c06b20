package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// A Claim says that a policy never allows an operation, or any that a rule on it would cover.
// Operations have their SBPL names, whatever the policy's format.
type Claim struct {
	Operation string
	// At most one of these is set. Each path is physical, and stands also for what is below it.
	Outside, Under []string
	// Files are those of Under that are regular files, and so have nothing below them.
	Files []string
}

// Check refuses a claim about something that no call asks for, which every policy would meet.
// It does not look at how the paths are written.
func (c Claim) Check() error {
	if _, known := sbpl.Operation(c.Operation); !known {
		hint := "in every format a claim names an operation as a profile does, such as file-write* or network-outbound"
		if near := spelling.Nearest(c.Operation, sbpl.Operations()); near != "" {
			hint = "did you mean " + near + "?"
		}
		return fmt.Errorf("unknown operation %q\nhint: %s", c.Operation, hint)
	}
	if len(c.Outside) > 0 && len(c.Under) > 0 {
		return errors.New("the claim has both outside and under\nhint: keep one, or write two steps")
	}
	if slices.Contains(c.Outside, "/") {
		return fmt.Errorf("no path is outside /, so the claim says nothing\nhint: name the folders where %s may be allowed", c.Operation)
	}
	if len(c.Outside)+len(c.Under) == 0 {
		return nil
	}
	for _, op := range c.operations(nil) {
		if kinds, _ := op.Kinds(); !slices.Contains(kinds, policy.PathKey) {
			return fmt.Errorf("%s has no path, so a claim about it takes neither outside nor under\nhint: leave the paths out, or name an operation on files", op)
		}
	}
	return nil
}

// operations lists those that the claim covers and that calls ask about. Some, such as file-write-setugid,
// are named like a wildcard's and yet are not below it. They count if one of the rules allows them.
func (c Claim) operations(rules []*policy.Rule) (covered []policy.Operation) {
	var add func(op policy.Operation)
	add = func(op policy.Operation) {
		if !isWildcard(op) && !slices.Contains(covered, op) {
			covered = append(covered, op)
		}
		for _, member := range members()[op] {
			add(member)
		}
	}
	claimed, _ := sbpl.Operation(c.Operation)
	add(claimed)
	if stem, hasStar := strings.CutSuffix(string(claimed), "*"); hasStar {
		for _, rule := range rules {
			if rule.Verdict == policy.Allow && strings.HasPrefix(string(rule.Operation), stem+"-") {
				add(rule.Operation)
			}
		}
	}
	return covered
}

// scope matches the subjects that the claim is about.
func (c Claim) scope() policy.Filter {
	var places policy.Any
	for _, path := range slices.Concat(c.Outside, c.Under) {
		place := policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: path}
		if slices.Contains(c.Files, path) {
			place.Match = policy.Literal
		}
		places = append(places, place)
	}
	if len(c.Under) > 0 {
		return places
	}
	return policy.Not{Filter: places}
}

// IsAbout reports whether a subject is among those of the claim, on the system that a model is for.
func (c Claim) IsAbout(model *policy.Policy, subject *policy.Subject) bool {
	return matches(model, c.scope(), subject)
}

func matches(model *policy.Policy, filter policy.Filter, subject *policy.Subject) bool {
	matched, doubt := model.Test(filter, subject)
	return matched && doubt == ""
}
