// Package seatbelt is all of the macOS back end that needs no Mac: what is handed
// to libsandbox, what sandbox_check can be asked, and how the log is read. The
// calls themselves are in the package libsandbox, which Linux builds must not link.
package seatbelt

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// importsParam is the parameter that names the directory of a program's imports.
const importsParam = "SANDWITNESS_IMPORTS"

// A Program is a profile as libsandbox takes it, which knows nothing of fragments,
// import paths or fallbacks.
type Program struct {
	Source []byte
	Params map[string]string
	// Imports are the files that Source may import, by their number.
	Imports [][]byte
}

// Link makes the program of a profile. One that the model cannot compile is left for
// libsandbox to judge, with the imports and fallbacks that were found in spite of the error.
// The model of any other format is printed as a profile.
func Link(p *format.Policy) (*Program, error) {
	isProfile := p.Format.Name == format.SBPL
	if p.CannotRun() || p.Model == nil && !isProfile {
		return nil, p.Fault()
	}
	if !isProfile {
		program := &Program{}
		return program, program.join(p.AsProfile().Sources, nil)
	}
	program := &Program{Params: maps.Clone(p.Params)}
	if _, given := program.Params["WORK"]; !given && p.Environment.Work != "" {
		program.Params["WORK"] = p.Environment.Work
	}
	err := program.join(p.Document.Sources, toStage(p.Imports))
	program.defineEntitlements(p)
	program.declareVersion(p)
	return program, err
}

// toStage picks the imports that need a copy. libsandbox finds Apple's files itself,
// so they need none unless one of them imports a user's file.
func toStage(imports []sbpl.Import) []sbpl.Import {
	imports = slices.DeleteFunc(slices.Clone(imports), func(i sbpl.Import) bool { return i.StandIn })
	if slices.ContainsFunc(imports, func(i sbpl.Import) bool { return sbpl.IsApplesFile(i.From) && !sbpl.IsApplesFile(i.File) }) {
		return imports
	}
	return slices.DeleteFunc(imports, func(i sbpl.Import) bool { return sbpl.IsApplesFile(i.File) })
}

func (p *Program) join(sources []sbpl.Source, imports []sbpl.Import) error {
	for n, source := range sources {
		text, err := p.redirect(source, fmt.Sprint("%import-from-fragment-", n), imports)
		if err != nil {
			return err
		}
		p.Source = append(append(p.Source, text...), '\n')
	}
	for n, i := range imports {
		text, err := p.redirect(sbpl.Source{Name: i.File, Text: i.Text}, fmt.Sprint("%import-from-file-", n), imports)
		if err != nil {
			return err
		}
		p.Imports = append(p.Imports, []byte(text))
	}
	return nil
}

// stagedName is the name of an import's copy within the directory of imports.
func stagedName(n int) string { return fmt.Sprintf("/%d.sb", n) }

// redirect makes a file import the staged copies of its imports. A name may be computed,
// so it cannot be replaced in the text. Each use of import is replaced instead, by a
// procedure that maps the known names to their copies. Every line keeps its number.
func (p *Program) redirect(source sbpl.Source, procedure string, imports []sbpl.Import) (string, error) {
	text, err := sbpl.Decode(source)
	if err != nil {
		return "", err
	}
	if strings.Contains(text, "\x00") {
		return "", fmt.Errorf("%q holds a NUL byte, where libsandbox would stop reading", source.Name)
	}
	var clauses []syntax.Expr
	for n, i := range imports {
		if i.From != source.Name {
			continue
		}
		staged := syntax.Concat(syntax.Param(importsParam), syntax.String(stagedName(n)))
		names := []string{i.Name}
		if dir, set := p.Params["IMPORT_DIR"]; set {
			names = append(names, strings.TrimPrefix(i.Name, path.Clean(dir)+"/"))
		}
		for _, name := range names {
			clauses = append(clauses, syntax.Form(syntax.Form("equal?", "name", syntax.String(name)), staged))
		}
	}
	if len(clauses) == 0 {
		return text, nil
	}
	name := syntax.Symbol(procedure)
	mapped := syntax.Form("cond", append(clauses, "(#t name)")...)
	definition := syntax.Form("define", syntax.Form(name, "name"), syntax.Form("import", mapped))
	return afterVersion(syntax.Rename(text, "import", name), string(definition)), nil
}

var leadingVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\s|;.*\n)*\(version\s+\d+\)`) })

// afterVersion puts our definitions at the start of a text, but behind its
// (version N), which libsandbox wants first. It adds no line.
func afterVersion(text, definitions string) string {
	version := leadingVersion().FindString(text)
	return version + definitions + " " + text[len(version):]
}

// Stage calls compile with the program's parameters. The imports are on disk only
// meanwhile, so that nothing that the profile confines can alter them.
func (p *Program) Stage(compile func(source string, params map[string]string) error) error {
	if len(p.Imports) == 0 {
		return compile(string(p.Source), p.Params)
	}
	dir, err := os.MkdirTemp("/tmp", "sandwitness-imports-") // $TMPDIR may be relative
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for n, text := range p.Imports {
		if err := os.WriteFile(dir+stagedName(n), text, 0o600); err != nil {
			return err
		}
	}
	params := map[string]string{}
	maps.Copy(params, p.Params)
	params[importsParam] = dir
	return compile(string(p.Source), params)
}
