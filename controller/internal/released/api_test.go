package released

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const module = "github.com/sandwitness/sandwitness/"

func TestGoldenAPI(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		today := exported(t, "plugins", "signing", "specimens")
		for _, line := range r.lines(t, "api.txt") {
			if !slices.Contains(today, line) {
				t.Errorf("gone or changed: %s", line)
			}
		}
		if testing.Verbose() {
			t.Logf("today's API:\n%s", strings.Join(today, "\n"))
		}
	})
}

// exported lists what other modules can use of these packages, a line each.
func exported(t *testing.T, packages ...string) []string {
	goTool := testenv.Program(t, "go")
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.Command(goTool, "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	var lines []string
	for _, path := range packages {
		pkg, err := compiled.Import(module + path)
		must(t, err)
		for _, name := range pkg.Scope().Names() {
			lines = append(lines, features(path, pkg.Scope().Lookup(name))...)
		}
	}
	return lines
}

func features(owner string, object types.Object) []string {
	if !object.Exported() {
		return nil
	}
	name := owner + "." + object.Name()
	if _, isType := object.(*types.TypeName); !isType {
		return []string{name + " " + spell(object.Type())}
	}
	var lines []string
	switch typ := object.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, name+" struct")
		for field := range typ.Fields() {
			lines = append(lines, features(name, field)...)
		}
	case *types.Interface:
		// One line, as a new method breaks whoever implements it.
		var methods []string
		for method := range typ.Methods() {
			methods = append(methods, method.Name()+" "+spell(method.Type()))
		}
		lines = append(lines, fmt.Sprintf("%s interface{%s}", name, strings.Join(methods, "; ")))
	default:
		lines = append(lines, name+" "+spell(typ))
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		lines = append(lines, features(name, method.Obj())...)
	}
	return lines
}

// spell leaves out the names of a function's parameters, which no caller depends on.
func spell(typ types.Type) string {
	if function, ok := typ.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var variables []*types.Var
			for variable := range tuple.Variables() {
				variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
			}
			return types.NewTuple(variables...)
		}
		typ = types.NewSignatureType(nil, nil, nil, unnamed(function.Params()), unnamed(function.Results()), function.Variadic())
	}
	return types.TypeString(typ, (*types.Package).Name)
}
