package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// SBPL has no test of whether one folder lies in another, so a profile writes one with string-length
// and substring. Those cannot be followed in general. Where the new policy adds no use of them on the
// fallbacks, they are taken for that test, both its answers are tried, and the assumption is named.

// prefixTests returns the cases in which a fallback starts with a text that it was measured
// against. It reports false if the policies may examine a placeholder in any other way.
func (c inputCase) prefixTests(trials []*sbpl.Trial) (cases []inputCase, assumed []string, ok bool) {
	calls := trials[0].Examinations
	if trials[0].Truncated || trials[1].Truncated || !isSubsequence(trials[1].Examinations, calls) {
		return nil, nil, false
	}
	var measured []string
	for _, call := range calls {
		if !slices.Contains([]string{"string-length", "substring", "equal?", "string=?"}, call.Procedure) || c.hasOtherPlaceholder(call.Text) {
			return nil, nil, false
		}
		if call.Procedure == "string-length" {
			measured = append(measured, call.Text)
		}
	}
	for _, in := range c.inputs() {
		anywhere := policy.Placeholder(in.name)
		for i, text := range measured {
			if in.kind != fallback || text != anywhere {
				continue
			}
			for _, start := range measured[max(i-1, 0):min(i+2, len(measured))] {
				// A fallback is an absolute path, so it starts with no other text.
				if (start == "" || start[0] == '/') && !strings.Contains(start, anywhere) {
					cases = append(cases, c.with(in, textSetting(in, start+anywhere)))
					assumed = append(assumed, fmt.Sprintf("%s is taken apart only to see how it starts", in.name))
				}
			}
		}
	}
	// A fallback that was already given a start leads to no further case.
	return cases, assumed, len(cases) > 0 || len(measured) > 1 && c.String() != c.anywhere().String()
}

// hasOtherPlaceholder reports whether a text was made from an input that is no fallback.
func (c inputCase) hasOtherPlaceholder(text string) bool {
	return slices.ContainsFunc(c.inputs(), func(in input) bool {
		return in.kind != fallback && strings.Contains(text, policy.Placeholder(in.name))
	})
}

// isSubsequence reports whether part is what is left of whole when some calls are taken out.
func isSubsequence(part, whole []sbpl.Examination) bool {
	for _, call := range whole {
		if len(part) > 0 && part[0] == call {
			part = part[1:]
		}
	}
	return len(part) == 0
}
