package pool

import (
	"bytes"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// findImports returns the files that a request must carry for a runner on the
// given system. An import's name can be computed, so the only way to learn it is
// to compile the policy. Its errors are left for the runner to report.
func findImports(request *runnerv1.RunRequest, system string, searchPath []string, fallbacks map[string]string) ([]*runnerv1.Import, error) {
	if !slices.ContainsFunc(request.Policy.Sources, mayImport) {
		return nil, nil
	}
	document := policywire.Decode(request.Policy)
	document.HasVariables = true
	p, err := load.Compile(document, format.Environment{
		OS: system, Work: request.Options.ScratchDir, Fallbacks: fallbacks, ImportPaths: searchPath,
		Entitlements: policywire.Entitlements(request.Entitlements),
	})
	if p == nil {
		return nil, nil // the format is a plugin's
	}
	if p.CannotRun() {
		return nil, err
	}
	return policywire.Encode(load.SelfContained(p)).Imports, nil
}

// mayImport spares most profiles a second evaluation. UTF-16 has zero bytes
// between its letters.
func mayImport(source *runnerv1.Source) bool {
	return bytes.Contains(bytes.ToLower(source.GetText()), []byte("import")) || bytes.IndexByte(source.GetText(), 0) >= 0
}
