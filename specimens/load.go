package specimens

import (
	"cmp"
	"io"
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Load reads the specimen at path, and the policy files that it names.
func Load(path string) (*Specimen, error) {
	data, err := host.ReadFile(path, document.MaxBytes)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return Parse(path, data, filepath.Dir(path))
}

// Read is [Parse] for a stream. It stops reading once past the size limit.
func Read(name string, r io.Reader, dir string) (*Specimen, error) {
	data, err := io.ReadAll(io.LimitReader(r, document.MaxBytes+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	return Parse(name, data, dir)
}

// Parse reads a specimen in JSON or YAML. Messages call it name, and
// policy.file is relative to dir.
func Parse(name string, data []byte, dir string) (*Specimen, error) {
	specimen, err := document.Decode(name, data, dir, readSpecimen)
	if err != nil {
		return nil, cmp.Or(load.RefusePolicy(name, data), err)
	}
	return specimen, nil
}

// ParsePolicy reads the policy of a specimen, or a document that holds only
// what a specimen has under "policy".
func ParsePolicy(name string, data []byte, dir string) (*runnerv1.Policy, error) {
	written, err := load.ParseSpecimen(name, data, dir)
	if err != nil {
		return nil, err
	}
	return policywire.Encode(written), nil
}

// ParseInstrumentation reads what a specimen has under "instrumentation".
func ParseInstrumentation(name string, data []byte) ([]Port, error) {
	return document.Decode(name, data, "", func(d *document.Decoder, root *document.Node) []Port { return readInstrumentation(d, root, nil) })
}

func unreadable(name string, err error) *diag.Diagnostic {
	return load.Unreadable(diag.Position{File: name}, "the specimen", err).WithHint("give the path of a JSON or YAML file")
}
