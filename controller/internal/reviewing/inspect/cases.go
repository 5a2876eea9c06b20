package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// An input is a parameter or an entitlement that a policy asks for, and that the user has not fixed.
type input struct {
	name          string
	isEntitlement bool
}

func (in input) String() string {
	if in.isEntitlement {
		return "the entitlement " + string(syntax.String(in.name))
	}
	return "the parameter " + syntax.Printable(in.name)
}

// A setting is the value of an input. The zero value is that of one which is not set.
type setting struct {
	// words say what it is, and are equal only for equal settings.
	words string
	// texts are a parameter's one value, or an entitlement's list.
	texts []string
	flag  bool
}

// textSetting is the setting with those texts, of which one may be the input's placeholder.
func textSetting(in input, texts ...string) setting {
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	var quoted []string
	for _, text := range texts {
		quoted = append(quoted, policy.ShowPlaceholders(string(syntax.String(text))))
	}
	switch {
	case in.isEntitlement:
		return setting{words: "lists " + strings.Join(quoted, ", "), texts: texts}
	case policy.HasPlaceholder(texts[0]):
		return setting{words: "is set", texts: texts}
	}
	return setting{words: "is " + quoted[0], texts: texts}
}

// An inputCase gives some inputs a setting. An entitlement that is left out is still open, so
// that a filter which tests it may come out either way.
type inputCase map[input]setting

func (c inputCase) inputs() []input {
	return slices.SortedFunc(maps.Keys(c), func(a, b input) int { return cmp.Compare(a.String(), b.String()) })
}

// conditions says what the case is.
func (c inputCase) conditions() (conditions []string) {
	for _, in := range c.inputs() {
		conditions = append(conditions, fmt.Sprint(in, " ", cmp.Or(c[in].words, "is not set")))
	}
	return conditions
}

func (c inputCase) String() string { return strings.Join(c.conditions(), " and ") }

func (c inputCase) with(in input, value setting) inputCase {
	next := maps.Clone(c)
	next[in] = value
	return next
}

func (c inputCase) trial() *sbpl.Trial {
	trial := &sbpl.Trial{Params: map[string]string{}, Entitlements: map[string]*sbpl.Entitlement{}}
	for in, value := range c {
		switch {
		case !in.isEntitlement:
			trial.Params[in.name] = value.texts[0]
		case value.words == "":
			trial.Entitlements[in.name] = nil
		default:
			trial.Entitlements[in.name] = &sbpl.Entitlement{Flag: value.flag, Values: value.texts}
		}
	}
	return trial
}

// settleEntitlement returns a case for each state of an open entitlement that a policy asked for, if there is one.
func (c inputCase) settleEntitlement(trials []*sbpl.Trial) []inputCase {
	for _, trial := range trials {
		for _, name := range trial.EntitlementsAsked {
			in := input{name, true}
			if _, settled := c[in]; !settled {
				return []inputCase{
					c.with(in, setting{}), c.with(in, setting{words: "is true", flag: true}), c.with(in, setting{words: "is false"}),
					c.with(in, textSetting(in, policy.Placeholder(name))),
				}
			}
		}
	}
	return nil
}

// neighbours returns the cases that differ in one input, in a way that a policy could tell: a
// parameter that it asked for is set, or a placeholder is a text that it was compared with.
func (c inputCase) neighbours(trial *sbpl.Trial) (cases []inputCase) {
	for _, name := range trial.ParamsAsked {
		if in := (input{name: name}); c[in].words == "" {
			cases = append(cases, c.with(in, textSetting(in, policy.Placeholder(name))))
		}
	}
	for _, comparison := range trial.Comparisons {
		for _, in := range c.inputs() {
			i := slices.Index(c[in].texts, comparison.Placeholder)
			if i < 0 {
				continue
			}
			replaced := slices.Replace(slices.Clone(c[in].texts), i, i+1, comparison.Text)
			cases = append(cases, c.with(in, textSetting(in, replaced...)))
			if in.isEntitlement {
				cases = append(cases, c.with(in, textSetting(in, append(replaced, comparison.Placeholder)...)))
			}
		}
	}
	return cases
}

// asked returns the case with each parameter that was asked for, set or not. It stands for every
// setting of the inputs that it leaves out.
func (c inputCase) asked(trials []*sbpl.Trial) inputCase {
	full := inputCase{}
	for _, trial := range trials {
		for _, name := range trial.ParamsAsked {
			full[input{name: name}] = c[input{name: name}]
		}
		for _, name := range trial.EntitlementsAsked {
			full[input{name, true}] = c[input{name, true}]
		}
	}
	return full
}

// overlaps reports whether some settings of all the inputs fit both cases.
func (c inputCase) overlaps(other inputCase) bool {
	for in, value := range c {
		if theirs, has := other[in]; has && theirs.words != value.words {
			return false
		}
	}
	return true
}

// summarise describes the cases that have a change, by as few inputs as tell them from those that lack it.
func summarise(cases []inputCase, has []bool) (summaries []inputCase) {
	for i, c := range cases {
		if !has[i] || slices.ContainsFunc(summaries, c.within) {
			continue
		}
		summary := maps.Clone(c)
		// What is not set is the first to go unsaid.
		inputs := c.inputs()
		slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(min(len(c[a].words), 1), min(len(c[b].words), 1)) })
		for _, in := range inputs {
			delete(summary, in)
			for j, other := range cases {
				if !has[j] && summary.overlaps(other) {
					summary[in] = c[in]
					break
				}
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// within reports whether a case is one of those that a summary describes.
func (c inputCase) within(summary inputCase) bool {
	for in, value := range summary {
		if own, has := c[in]; !has || own.words != value.words {
			return false
		}
	}
	return true
}
