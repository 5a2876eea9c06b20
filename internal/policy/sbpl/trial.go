package sbpl

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// A Trial compiles a profile for one case of its inputs, and learns which other cases there are.
// A string in it may be a [policy.Placeholder], for any value that the profile does not name.
type Trial struct {
	// Params and Entitlements are laid over the options'. A nil entitlement is one that is lacking.
	Params       map[string]string
	Entitlements map[string]*Entitlement
	// Fallbacks are those of the options, where the trial has chosen them.
	Fallbacks map[string]string

	// The rest is filled in, whether or not the profile compiles.

	// ParamsAsked are those that the profile asked for and that only a trial sets.
	// EntitlementsAsked are those whose value it asked for, and that the options lack.
	ParamsAsked, EntitlementsAsked []string
	// LacksSetup is set if a built-in part asked for a parameter that "app run" would supply.
	LacksSetup bool
	// Comparisons are those of a placeholder with a plain text.
	Comparisons []Comparison
	// Used is set if a placeholder went into a filter or a longer text.
	Used bool
	// Inspected says how a placeholder was first examined in a way that cannot be followed.
	Inspected string
	// Examinations are all such calls, and each that measures a plain text. Truncated is set if there were too many.
	Examinations []Examination
	Truncated    bool
	// LacksName is set if the profile failed for want of an import or a definition, which a Mac may have.
	LacksName bool
	// Steps is the work that the evaluation took.
	Steps int
	// Opened names an entitlement of the trial whose value the profile did more than test for truth.
	// It may then tell a number or a dictionary from the values that trials give.
	Opened string

	// lists has the entitlement's name for each list that the profile was given as a value.
	lists map[*scheme.Pair]string
}

// gave remembers the value of an entitlement, if the trial chose it.
func (t *Trial) gave(name string, value scheme.Value) {
	if list, isList := value.(*scheme.Pair); isList && t != nil && t.Entitlements[name] != nil {
		if t.lists == nil {
			t.lists = map[*scheme.Pair]string{}
		}
		t.lists[list] = name
	}
}

// watchLists notes a call that could tell one entitlement from another where neither is a boolean.
func (t *Trial) watchLists(procedure string, args []scheme.Value) {
	switch procedure {
	case "not", "boolean?":
		return
	case "eq?", "eqv?", "equal?":
		if slices.ContainsFunc(args, func(arg scheme.Value) bool { _, isFlag := arg.(bool); return isFlag }) {
			return
		}
	}
	for _, arg := range args {
		if list, isList := arg.(*scheme.Pair); isList && t.Opened == "" {
			t.Opened = t.lists[list]
		}
	}
}

// A Comparison is a test of whether a placeholder is some text.
type Comparison struct{ Placeholder, Text string }

// An Examination is a call of a procedure on a text.
type Examination struct{ Procedure, Text string }

// watch sees the arguments of each call to a built-in procedure.
func (t *Trial) watch(procedure string, args []scheme.Value) {
	t.watchLists(procedure, args)
	var texts []string
	for _, arg := range args {
		if s, ok := arg.(*scheme.String); ok {
			texts = append(texts, s.Text)
		}
	}
	i := slices.IndexFunc(texts, policy.HasPlaceholder)
	if i < 0 {
		if procedure == "string-length" && len(texts) == 1 {
			t.note(procedure, texts[0])
		}
		return
	}
	switch procedure {
	case "equal?", "string=?":
		t.compare(procedure, texts[i], texts)
	case "string?", "string-copy":
	case "string-append":
		t.Used = true
	case "substring", "param", "getenv", "import", "entitlement", "require-entitlement", "_IO",
		"split-string", "open-input-string", "open-output-string", "open-input-output-string", "write":
		t.inspect(procedure, texts[i])
	default:
		if strings.HasPrefix(procedure, "string") {
			t.inspect(procedure, texts[i])
		} else if _, isSBPL := findProcedure(procedure); isSBPL {
			t.Used = true
		}
	}
}

func (t *Trial) compare(procedure, unknown string, texts []string) {
	for _, other := range texts {
		switch comparison := (Comparison{unknown, other}); {
		case other == unknown:
		case !t.sets(unknown) || policy.HasPlaceholder(other):
			t.inspect(procedure, unknown)
		case len(t.Comparisons) == maxComparisons:
			t.inspect(procedure, unknown)
		case !slices.Contains(t.Comparisons, comparison):
			t.Comparisons = append(t.Comparisons, comparison)
		}
	}
}

const maxComparisons = 256

// sets reports whether a text is the whole of one of the trial's values.
func (t *Trial) sets(text string) bool {
	for _, held := range t.Entitlements {
		if held != nil && slices.Contains(held.Values, text) {
			return true
		}
	}
	return slices.Contains(slices.AppendSeq(slices.Collect(maps.Values(t.Params)), maps.Values(t.Fallbacks)), text)
}

func (t *Trial) note(procedure, text string) {
	if t.Truncated = len(t.Examinations) == maxComparisons; !t.Truncated {
		t.Examinations = append(t.Examinations, Examination{procedure, text})
	}
}

func (t *Trial) inspect(procedure, text string) {
	t.note(procedure, text)
	if t.Inspected == "" {
		t.Inspected = procedure + " examines " + policy.ShowPlaceholders(text)
	}
}

// readsWhole notes that the profile took all its inputs of one kind at once, so which it asks for is not known.
func (t *Trial) readsWhole(variable string) {
	if t != nil && t.Inspected == "" {
		t.Inspected = "the profile reads " + variable
	}
}

// reportTrial notes what an evaluation asked for.
func (c *compiler) reportTrial(failure *scheme.Error) {
	trial := c.options.Trial
	if trial == nil {
		return
	}
	trial.Steps, trial.ParamsAsked = c.budget.Steps(), nil
	trial.LacksName = failure != nil && (c.lacksImport || slices.ContainsFunc(c.unknowns, func(u *unknown) bool { return !u.accepted }))
	for _, name := range slices.Sorted(maps.Keys(c.asked)) {
		_, inTrial := trial.Params[name]
		_, isSet := c.lookupParam(name)
		switch {
		case inTrial || !isSet && c.askedByUser[name]:
			trial.ParamsAsked = append(trial.ParamsAsked, name)
		case !isSet:
			trial.LacksSetup = true
		}
	}
}
