package sbpl

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// EntitlementsVariable is the name by which the App Sandbox's profile reads the entitlements.
const EntitlementsVariable = "*entitlements*"

// An Entitlement is the value of one.
type Entitlement struct {
	Flag bool
	// Values are set for a string, or an array of strings.
	Values []string
	// JSON is the whole value, unless that is a boolean or an array of one or more strings.
	JSON string
}

// EntitlementsDatum spells entitlements as the association list that [EntitlementsVariable] holds.
func EntitlementsDatum(all map[string]Entitlement) syntax.Expr {
	return associations(all, Entitlement.datum)
}

func (e Entitlement) datum() syntax.Expr {
	var value any = e.Flag
	if e.JSON != "" {
		decoder := json.NewDecoder(strings.NewReader(e.JSON))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil {
			return "#f"
		}
	} else if len(e.Values) > 0 {
		return listOf(e.Values, syntax.String)
	}
	return jsonDatum(value)
}

// jsonDatum spells an array as a list, and a dictionary as an association list.
func jsonDatum(value any) syntax.Expr {
	switch value := value.(type) {
	case string:
		return syntax.String(value)
	case json.Number:
		return syntax.Expr(value)
	case []any:
		return listOf(value, jsonDatum)
	case map[string]any:
		return associations(value, jsonDatum)
	case bool:
		return syntax.Expr("#" + strconv.FormatBool(value)[:1])
	}
	return "#f"
}

func listOf[T any](items []T, spell func(T) syntax.Expr) syntax.Expr {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(spell(item))
	}
	return syntax.Expr("(" + strings.Join(words, " ") + ")")
}

func associations[T any](entries map[string]T, spell func(T) syntax.Expr) syntax.Expr {
	return listOf(slices.Sorted(maps.Keys(entries)), func(key string) syntax.Expr {
		return "(" + syntax.String(key) + " . " + spell(entries[key]) + ")"
	})
}

func (c *compiler) datum(text syntax.Expr) scheme.Value {
	value, _ := c.in.ReadDatum(string(text))
	return value
}
