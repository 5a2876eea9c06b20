package probe

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"
)

var update = flag.Bool("update", false, "rewrite what is generated from the table")

func TestSchemaFollowsTheTable(t *testing.T) {
	checkGenerated(t, "../../specimens/specimen.schema.json", `(?ms)^    "built_in": \{$.*?^    \}$\n`, schemaDefinitions(t))
}

func TestManualFollowsTheTable(t *testing.T) {
	checkGenerated(t, "../../docs/reference/specimens.md", `(?m)^\| Kind \| Action.*\n(\|.*\n)+`, manualTable())
}

// checkGenerated compares the part of a file that a pattern matches, or with -update rewrites it.
func checkGenerated(t *testing.T, file, pattern, want string) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	span := regexp.MustCompile(pattern).FindStringIndex(text)
	switch {
	case span == nil:
		t.Fatalf("%s has no part that matches %s", file, pattern)
	case text[span[0]:span[1]] == want:
	case !*update:
		t.Errorf("%s does not follow the table of probes: run make generate", file)
	default:
		if err := os.WriteFile(file, []byte(text[:span[0]]+want+text[span[1]:]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func manualTable() string {
	var rows strings.Builder
	rows.WriteString("| Kind | Action | Target | What it tries |\n|---|---|---|---|\n")
	for p := range All() {
		action := "`" + p.Action + "`"
		if p.Alias != "" {
			action += ", or `" + p.Alias + "` in the short form"
		}
		target := p.Target.Syntax().Text
		if p.To != None {
			target += ", with " + p.To.Syntax().Text + " in `to`"
		}
		if p.TakesArgs {
			target += ", with its arguments in `args`"
		}
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s |\n", p.Kind, action, target, p.Summary)
	}
	return rows.String()
}

func schemaDefinitions(t *testing.T) string {
	t.Helper()
	data := struct {
		Kinds, Actions, Keys []string
		// Rules are the names of the schema's own definitions, and Obeying has the actions for each.
		Rules   []string
		Obeying map[string][]string
	}{Obeying: map[string][]string{}}
	for p := range All() {
		if !slices.Contains(data.Kinds, p.Kind) {
			data.Kinds = append(data.Kinds, p.Kind)
		}
		data.Actions, data.Keys = append(data.Actions, p.Action), append(data.Keys, p.Names()...)
		for _, rule := range []string{targetRule(p), operandsRule(p)} {
			data.Obeying[rule] = append(data.Obeying[rule], p.Action)
		}
	}
	delete(data.Obeying, "")
	data.Rules = slices.Sorted(maps.Keys(data.Obeying))

	parsed, err := template.New("schema.tmpl").Funcs(template.FuncMap{
		"json":     jsonList,
		"target":   func(key string) string { return shortTarget(Find(key)) },
		"operands": func(key string) string { return operandsRule(Find(key)) },
	}).ParseFiles("testdata/schema.tmpl")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := parsed.Execute(&out, data); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func jsonList(words []string) string { return `["` + strings.Join(words, `", "`) + `"]` }

// targetRule names the definition that says what the long form's target must be, if any does.
func targetRule(p *Probe) string {
	switch {
	case p.Target == Command:
		return "target_is_command"
	case p.Target == Promises:
		return "target_may_be_empty"
	case p.Target.Syntax().Example != "":
		return "target_is_required"
	}
	return ""
}

// operandsRule names the definition that says what "to" and "args" must be.
func operandsRule(p *Probe) string {
	switch {
	case p.To == SecondPath:
		return "second_path_operands"
	case p.To == Mode:
		return "mode_operands"
	case p.TakesArgs:
		return "args_operands"
	}
	return "no_operands"
}

// shortTarget is the schema of the value in ACTION: TARGET.
func shortTarget(p *Probe) string {
	syntax := p.Target.Syntax()
	description, _ := json.Marshal(p.Summary + " Target: " + syntax.Text + ".") // every string can be encoded
	shape := `"type": ["string", "number", "boolean", "array", "null"], "minItems": 1, "items": {"$ref": "#/definitions/text"}`
	switch targetRule(p) {
	case "target_is_command":
		shape = `"allOf": [{"$ref": "#/definitions/command"}]`
	case "target_may_be_empty":
		shape = `"allOf": [{"$ref": "#/definitions/targets"}]`
	case "target_is_required":
		shape = `"allOf": [{"$ref": "#/definitions/required_targets"}]`
	}
	if syntax.Choices != nil {
		shape += `, "examples": ` + jsonList(syntax.Choices)
	}
	return fmt.Sprintf(`{"description": %s, %s}`, description, shape)
}
