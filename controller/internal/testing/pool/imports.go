package pool

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/variables"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// findImports returns the files that a request must carry for a runner on the
// given system. An import's name can be computed, so the only way to learn it is
// to evaluate the profile. Its errors are left for the runner to report.
func findImports(request *runnerv1.RunRequest, system string, searchPath []string, fallbacks map[string]string) ([]*runnerv1.Import, error) {
	policy := request.Policy
	if policy.Format != "sbpl" || !slices.ContainsFunc(policy.Sources, mayImport) {
		return nil, nil
	}
	var imports []*runnerv1.Import
	unreadable := false
	find := host.Importer(searchPath)
	record := func(from, name string) (string, []byte, error) {
		file, text, err := find(from, name)
		switch {
		case err == nil:
			imports = append(imports, &runnerv1.Import{From: from, Name: name, Source: &runnerv1.Source{Name: file, Text: text}})
		case !errors.Is(err, fs.ErrNotExist):
			unreadable = true
		case system == host.OS():
			return host.SystemImporter()(from, name)
		}
		return file, text, err
	}

	options := sbpl.Options{
		Params:       map[string]string{},
		Fallbacks:    fallbacks,
		Implicit:     map[string]string{"WORK": request.Options.ScratchDir},
		OS:           system,
		Import:       record,
		Entitlements: map[string]sbpl.Entitlement{},
	}
	for name, value := range policy.Params {
		options.Params[name] = variables.Expand(value, request.Options.ScratchDir, home(options.Fallbacks))
	}
	for _, held := range request.Entitlements {
		options.Entitlements[held.GetName()] = sbpl.Entitlement{Flag: held.GetFlag(), Values: held.GetValues()}
	}
	sources := envelope.Map(policy.Sources, func(source *runnerv1.Source) sbpl.Source {
		return sbpl.Source{Name: source.GetName(), Text: source.GetText()}
	})
	_, err := sbpl.Compile(sources, options)
	// The runner would take an unreadable file for an absent one, and might use a
	// stand-in. Nor is there any point in its running into the same limit.
	if fault, ok := errors.AsType[*sbpl.Error](err); ok && (unreadable || fault.Code == diag.PolicyTooLarge) {
		return nil, envelope.Outcome(fault.Code).Errorf("%w", err)
	}
	return imports, nil
}

// mayImport spares most profiles a second evaluation. UTF-16 has zero bytes
// between its letters.
func mayImport(source *runnerv1.Source) bool {
	return bytes.Contains(bytes.ToLower(source.GetText()), []byte("import")) || bytes.IndexByte(source.GetText(), 0) >= 0
}

func home(fallbacks map[string]string) string {
	if physical, ok := fallbacks["HOME"]; ok {
		return physical
	}
	return os.Getenv("HOME")
}
