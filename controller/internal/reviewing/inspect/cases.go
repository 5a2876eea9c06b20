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

// An input is something that a policy asks for, and that the user has not fixed.
type input struct {
	name string
	kind inputKind
}

type inputKind int

const (
	parameter inputKind = iota
	entitlement
	// A fallback is a folder that each machine supplies to a policy that needs it, such as HOME.
	fallback
)

func (in input) String() string {
	switch in.kind {
	case entitlement:
		return "the entitlement " + string(syntax.String(in.name))
	case fallback:
		return in.name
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
	case in.kind == entitlement:
		return setting{words: "lists " + strings.Join(quoted, ", "), texts: texts}
	case in.kind == fallback && texts[0] == policy.Placeholder(in.name):
		return setting{words: "is none of the folders that it is compared with", texts: texts}
	case in.kind == parameter && policy.HasPlaceholder(texts[0]):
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

// anyMachine is the case in which nothing is set, and the fallbacks may be anywhere.
func anyMachine() inputCase {
	c := inputCase{}
	for _, name := range []string{"HOME", "CWD", "TMPDIR"} {
		in := input{name, fallback}
		c[in] = textSetting(in, policy.Placeholder(name))
	}
	return c
}

// anywhere returns the case with none of its fallbacks chosen.
func (c inputCase) anywhere() inputCase {
	general := maps.Clone(c)
	maps.Copy(general, anyMachine())
	return general
}

// conditions says what the case is. A parameter that it does not set keeps the value that the old
// or the new specimen gives it.
func (c inputCase) conditions(oldParams, newParams map[string]string) (conditions []string) {
	for _, in := range c.inputs() {
		words := cmp.Or(c[in].words, "is not set")
		if in.kind == parameter && c[in].words == "" {
			if value, has := newParams[in.name]; has {
				words = fmt.Sprintf("is %s, as only the new specimen sets it", syntax.String(value))
			} else if value, has := oldParams[in.name]; has {
				words = fmt.Sprintf("is no longer set to %s, as it was by the old specimen", syntax.String(value))
			}
		}
		conditions = append(conditions, fmt.Sprint(in, " ", words))
	}
	return conditions
}

// String leaves out the fallbacks that may be anywhere.
func (c inputCase) String() string {
	chosen := maps.Clone(c)
	maps.DeleteFunc(chosen, func(in input, value setting) bool {
		return in.kind == fallback && value.texts[0] == policy.Placeholder(in.name)
	})
	return strings.Join(chosen.conditions(nil, nil), " and ")
}

func (c inputCase) with(in input, value setting) inputCase {
	next := maps.Clone(c)
	next[in] = value
	return next
}

func (c inputCase) trial() *sbpl.Trial {
	trial := &sbpl.Trial{Params: map[string]string{}, Fallbacks: map[string]string{}, Entitlements: map[string]*sbpl.Entitlement{}}
	for in, value := range c {
		switch {
		case in.kind == fallback:
			trial.Fallbacks[in.name] = value.texts[0]
		case in.kind == parameter:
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
			in := input{name, entitlement}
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
		if in := (input{name, parameter}); c[in].words == "" {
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
			if in.kind == entitlement {
				cases = append(cases, c.with(in, textSetting(in, append(replaced, comparison.Placeholder)...)))
			}
		}
	}
	return cases
}

// asked returns the case with each parameter that was asked for, set or not. It stands for every
// setting of the inputs that it leaves out.
func (c inputCase) asked(trials []*sbpl.Trial) inputCase {
	full := maps.Clone(c)
	maps.DeleteFunc(full, func(in input, _ setting) bool { return in.kind != fallback })
	for _, trial := range trials {
		for _, name := range trial.ParamsAsked {
			full[input{name, parameter}] = c[input{name, parameter}]
		}
		for _, name := range trial.EntitlementsAsked {
			full[input{name, entitlement}] = c[input{name, entitlement}]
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
