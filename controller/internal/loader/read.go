package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/variables"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// PlaceholderWork is ${WORK} when no run has made one. Like the real one, it is
// outside the temporary directories that many profiles allow wholesale.
const PlaceholderWork = "/sandwitness/work"

// specimenLimit is one byte past what a specimen may hold, so that the parser refuses it.
const specimenLimit = 16<<20 + 1

func namesSpecimen(path string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

func read(paths []string) (written *runnerv1.Policy, isSpecimen bool, err error) {
	if len(paths) == 1 && namesSpecimen(paths[0]) {
		written, err = readSpecimen(paths[0])
		return written, true, err
	}
	written = &runnerv1.Policy{Format: "sbpl"}
	for _, path := range paths {
		if namesSpecimen(path) {
			return nil, false, fmt.Errorf("%s is a specimen, which cannot be joined to other files\nhint: list the fragments under its policy.file", path)
		}
		text, err := host.ReadPolicy(path)
		if err != nil {
			return nil, false, fmt.Errorf("cannot read the policy: %w", err)
		}
		written.Sources = append(written.Sources, &runnerv1.Source{Name: path, Text: text})
	}
	return written, false, nil
}

func readSpecimen(path string) (*runnerv1.Policy, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the specimen: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, specimenLimit))
	if err != nil {
		return nil, fmt.Errorf("cannot read the specimen: %w", err)
	}
	written, err := specimens.ParsePolicy(path, data, filepath.Dir(path))
	if fault, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return nil, failure(fault.Code, err)
	}
	return written, err
}

// variablesOf are a specimen's. A parameter given under the same name sets one, so
// that a question can be about a real directory or another machine's home.
func variablesOf(given map[string]string) map[string]string {
	return map[string]string{
		"WORK": cmp.Or(given["WORK"], PlaceholderWork),
		"HOME": cmp.Or(given["HOME"], host.Fallbacks()["HOME"], "${HOME}"),
	}
}

// Expand substitutes ${WORK} and ${HOME} if the policy came from a specimen.
// Listeners have no address before a run, so their names stay as written.
func (p *Policy) Expand(text string) string {
	if p.variables == nil {
		return text
	}
	return variables.Expand(text, p.variables["WORK"], p.variables["HOME"])
}
