package released

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sandwitness/sandwitness/controller/internal/confining/apps"
	"github.com/sandwitness/sandwitness/controller/internal/managing/doctor"
	"github.com/sandwitness/sandwitness/controller/internal/managing/plugincheck"
	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/audit"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/recorded"
	"github.com/sandwitness/sandwitness/controller/internal/testing/rundiff"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func decode(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return object
}

func schemaDocument(t *testing.T) map[string]any {
	t.Helper()
	return decode(t, string(contents(t, filepath.Join(testenv.Root(), "docs", "envelope.schema.json"))))
}

func compile(t *testing.T, document map[string]any, fragment string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("envelope.schema.json", document))
	schema, err := compiler.Compile("envelope.schema.json" + fragment)
	must(t, err)
	return schema
}

// closedSchema is the published schema, but refuses a field or a kind that it does not describe.
func closedSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	document := schemaDocument(t)
	document["additionalProperties"] = false
	for _, definition := range document["$defs"].(map[string]any) {
		definition.(map[string]any)["additionalProperties"] = false
	}
	kind := document["properties"].(map[string]any)["kind"].(map[string]any)
	kind["enum"] = kind["examples"]
	withData := []any{map[string]any{"properties": map[string]any{"data": map[string]any{"type": "null"}}}}
	for _, rule := range document["allOf"].([]any) {
		withData = append(withData, rule.(map[string]any)["if"])
	}
	document["anyOf"] = withData
	return compile(t, document, "")
}

// Real output shows only the fields that one machine fills in. The types show all.
func TestSchemaDescribesEveryField(t *testing.T) {
	document := schemaDocument(t)
	for name, value := range map[string]any{
		"result": envelope.Result{}, "run": evidence.Run{}, "test": suite.Report{}, "audit": audit.Report{},
		"explain": inspect.Explanation{}, "check": inspect.Checkup{}, "check_folder": inspect.FolderCheckup{},
		"diff_policies": inspect.Difference{}, "diff_runs": rundiff.Comparison{},
		"doctor": doctor.Diagnosis{}, "doctor_conformance": recorded.Report{},
		"app_list": apps.Listing{}, "app_change": apps.Change{},
		"runner_survey": registry.Survey{}, "runner_record": registry.Record{},
		"runner_sign": registry.Signed{}, "runner_conform": plugincheck.Report{},
		"key_generate": registry.KeyPair{}, "trust_list": registry.Keyring{},
	} {
		describes(t, name, compile(t, document, "#/$defs/"+name), reflect.TypeOf(value))
	}
}

func describes(t *testing.T, path string, schema *jsonschema.Schema, typ reflect.Type) {
	switch {
	case schema.Ref != nil:
		describes(t, path, schema.Ref, typ)
	case len(schema.AnyOf) > 0:
		describes(t, path, schema.AnyOf[0], typ)
	case typ.Kind() == reflect.Pointer:
		describes(t, path, schema, typ.Elem())
	case schema.Items2020 != nil:
		describes(t, path+"[]", schema.Items2020, typ.Elem())
	case typ.Kind() == reflect.Map:
		describes(t, path+".*", schema.AdditionalProperties.(*jsonschema.Schema), typ.Elem())
	case typ.Kind() == reflect.Struct:
		unused := maps.Clone(schema.Properties)
		for _, field := range reflect.VisibleFields(typ) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "-" || field.Anonymous || !field.IsExported() {
				continue
			}
			if property := schema.Properties[name]; property == nil || property.Description == "" {
				t.Errorf("the schema does not describe %s.%s (%s.%s)", path, name, typ, field.Name)
			} else {
				describes(t, path+"."+name, property, field.Type)
			}
			delete(unused, name)
		}
		for name := range unused {
			t.Errorf("the schema has %s.%s, and %s does not", path, name, typ)
		}
	}
}

func TestSchemaLetsLaterVersionsAdd(t *testing.T) {
	var grow func(any)
	grow = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				// In these, the keys are the user's.
				if !slices.Contains([]string{"params", "environment", "entitlements", "files"}, key) {
					grow(child)
				}
			}
			value["added_later"] = true
		case []any:
			for _, child := range value {
				grow(child)
			}
		}
	}
	open, closed := compile(t, schemaDocument(t), ""), closedSchema(t)
	paths, _ := filepath.Glob("testdata/*/envelopes/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no golden envelopes")
	}
	for _, path := range paths {
		golden := decode(t, string(contents(t, path)))
		if err := closed.Validate(golden); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		grow(golden)
		if err := open.Validate(golden); err != nil {
			t.Errorf("%s, with fields added: %v", path, err)
		}
		if closed.Validate(golden) == nil {
			t.Errorf("%s: the closed schema accepts fields that it does not describe", path)
		}
	}
}

func TestEveryCommandFailsWithAValidEnvelope(t *testing.T) {
	t.Parallel()
	r := release{dir: t.TempDir(), bin: testenv.Bin(t)}
	must(t, os.Mkdir(r.file("."), 0o700))
	schema := closedSchema(t)
	// The first three leave stdout to their program, and the others are cobra's.
	silent := []string{"exec", "learn", "app run", "help", "completion"}
	listed := regexp.MustCompile(`(?m)^([a-z-]+)\t`)
	var visit func(command ...string)
	visit = func(command ...string) {
		if slices.Contains(silent, strings.Join(command, " ")) {
			return
		}
		got := r.run(t, "sandwitness", slices.Concat(command, []string{"--format=json", "--no-such-flag"})...)
		if err := schema.Validate(decode(t, got.stdout)); err != nil {
			t.Errorf("%v: %v", command, err)
		}
		completions := r.run(t, "sandwitness", slices.Concat([]string{"__complete"}, command, []string{""})...)
		subcommands := listed.FindAllStringSubmatch(completions.stdout, -1)
		if len(command) == 0 && len(subcommands) == 0 {
			t.Fatalf("no command is listed in %+v", completions)
		}
		for _, match := range subcommands {
			visit(slices.Concat(command, match[1:])...)
		}
	}
	visit()
}
