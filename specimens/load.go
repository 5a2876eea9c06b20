package specimens

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Load reads the specimen at path, and the policy files that it names.
func Load(path string) (*Specimen, error) {
	data, err := readFile(path, maxSpecimenBytes)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return Parse(path, data, filepath.Dir(path))
}

// Read is [Parse] for a stream. It stops reading once past the size limit.
func Read(name string, r io.Reader, dir string) (*Specimen, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxSpecimenBytes+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	return Parse(name, data, dir)
}

// Parse reads a specimen in JSON or YAML. Messages call it name, and
// policy.file is relative to dir.
func Parse(name string, data []byte, dir string) (*Specimen, error) {
	return decode(name, data, dir, (*decoder).specimen)
}

// ParsePolicy reads the policy of a specimen, or a document that holds only
// what a specimen has under "policy".
func ParsePolicy(name string, data []byte, dir string) (*runnerv1.Policy, error) {
	return decode(name, data, dir, (*decoder).policyDocument)
}

// ParseInstrumentation reads what a specimen has under "instrumentation".
func ParseInstrumentation(name string, data []byte) ([]*runnerv1.Port, error) {
	return decode(name, data, "", (*decoder).instrumentation)
}

func decode[T any](name string, data []byte, dir string, read func(*decoder, *node) T) (T, error) {
	var none T
	root, fault := parseDocument(name, data)
	if fault == nil {
		d := &decoder{name: name, dir: dir}
		result := read(d, root)
		if d.fault == nil {
			return result, nil
		}
		fault = d.fault
	}
	fault.File = name
	return none, fault
}

// readFile reads at most one byte past limit, so the caller can tell.
func readFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)+1))
}

func unreadable(name string, err error) *Error {
	return &Error{
		Outcome: badRequest,
		File:    name,
		Message: "cannot read the specimen: " + reason(err),
		Hint:    "give the path of a JSON or YAML file",
		cause:   err,
	}
}

// reason drops the path that an error repeats.
func reason(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}
