package rundiff

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
)

const largestEnvelope = 1 << 30

// ErrNotEnvelope says that a file does not claim to be an envelope. It may be a policy.
var ErrNotEnvelope = errors.New(`not an envelope of "run" or "test"`)

// A Run is one specimen, in one cell and on one host.
type Run = suite.Run

// Read returns the runs of the envelope in a file, whatever the file is called.
func Read(path string, file io.Reader) ([]Run, error) {
	runs, err := decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return runs, nil
}

// readObject gives up at the first byte that cannot start an envelope.
func readObject(r io.Reader) (json.RawMessage, error) {
	var start bytes.Buffer
	text := transform.NewReader(io.LimitReader(r, largestEnvelope), unicode.BOMOverride(transform.Nop))
	if token, err := json.NewDecoder(io.TeeReader(text, &start)).Token(); token != json.Delim('{') {
		if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
			return nil, err
		}
		return nil, ErrNotEnvelope
	}
	decoder := json.NewDecoder(io.MultiReader(&start, text))
	var object json.RawMessage
	if err := decoder.Decode(&object); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the JSON is cut short, or is over the limit of 1 GiB")
	} else if err != nil {
		return nil, fmt.Errorf("%w: invalid JSON: %w", ErrNotEnvelope, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the JSON\nhint: save one command's stdout, without its stderr")
	}
	return object, nil
}

func decode(r io.Reader) ([]Run, error) {
	object, err := readObject(r)
	if err != nil {
		return nil, err
	}
	var saved envelope.Envelope[*json.RawMessage]
	err = json.Unmarshal(object, &saved)
	switch {
	case saved.Kind == "":
		return nil, ErrNotEnvelope
	case saved.Kind != "run" && saved.Kind != "test":
		return nil, fmt.Errorf(`it is an envelope of %q, and only those of "run" and "test" hold verdicts`, saved.Kind)
	case err != nil:
		return nil, fmt.Errorf("the envelope is damaged: %w", err)
	case saved.SchemaVersion != envelope.SchemaVersion:
		return nil, fmt.Errorf("its schema_version is %d, and only %d can be read", saved.SchemaVersion, envelope.SchemaVersion)
	case saved.Data == nil:
		return nil, fmt.Errorf("it holds no run, as its command ended with %s", saved.Result.Outcome)
	}

	var report struct {
		Runs []Run `json:"runs"`
	}
	if saved.Kind == "test" {
		err = json.Unmarshal(*saved.Data, &report)
	} else {
		run := Run{Result: saved.Result}
		err = json.Unmarshal(*saved.Data, &run.Data)
		run.Name = run.Evidence().SpecimenID
		report.Runs = []Run{run}
	}
	if err != nil {
		return nil, fmt.Errorf("the envelope is damaged: %w", err)
	}
	if len(report.Runs) == 0 {
		return nil, errors.New("it holds no run")
	}
	return report.Runs, nil
}
