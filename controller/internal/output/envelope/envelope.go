// Package envelope is the JSON that every command prints, on failure too.
//
// Keys keep the order of the structs' fields, unknown is an explicit null, and
// an empty list is never null.
package envelope

import (
	"bytes"
	"encoding/json"
	"io"
	"time"
)

// SchemaVersion changes only when a field is removed or changes its meaning.
const SchemaVersion = 1

// An Envelope holds the result of a command and the data particular to it.
type Envelope[Data any] struct {
	SchemaVersion     int    `json:"schema_version"`
	Kind              string `json:"kind"`
	GeneratedAtUnixMS int64  `json:"generated_at_unix_ms"`
	Result            Result `json:"result"`
	Data              Data   `json:"data"`
}

// Result says how a command ended.
type Result struct {
	OK       bool    `json:"ok"`
	ExitCode int     `json:"exit_code"`
	Outcome  Outcome `json:"normalized_outcome"`
	Error    Text    `json:"error"`
	// Err is the error itself, for a terminal. A result that was read back has none.
	Err error `json:"-"`

	// The rest keep PolicyWitness's paths. RC is the exit code; the others are null.
	RC     int  `json:"rc"`
	Errno  *int `json:"errno"`
	Stderr Text `json:"stderr"`
	Stdout Text `json:"stdout"`
}

// New returns the envelope of a command that ended with err, which may be nil.
func New[Data any](kind string, data Data, err error) Envelope[Data] {
	outcome := OutcomeOf(err)
	result := Result{OK: err == nil, Outcome: outcome, ExitCode: outcome.ExitCode(), RC: outcome.ExitCode(), Error: ErrorText(err), Err: err}
	return Envelope[Data]{
		SchemaVersion:     SchemaVersion,
		Kind:              kind,
		GeneratedAtUnixMS: time.Now().UnixMilli(),
		Result:            result,
		Data:              data,
	}
}

// Write prints the envelope as indented JSON.
func (e Envelope[Data]) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(e)
}

// Text is a string that is null in JSON when it is empty.
type Text string

// ErrorText returns the message of err, which may be nil.
func ErrorText(err error) Text {
	if err == nil {
		return ""
	}
	return Text(err.Error())
}

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(string(t))
	return buffer.Bytes(), err
}

// Nonzero makes null of a zero that means absent.
func Nonzero[N int | int32](n N) *N {
	if n == 0 {
		return nil
	}
	return &n
}

// List returns items, made fit to print as [] when there are none.
func List[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// Group gathers the items that have the same key, in the order in which the keys first appear.
func Group[T any, Key comparable](items []T, keyOf func(T) Key) (groups [][]T) {
	index := map[Key]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}

// Map converts each of the items. Like [List], it never returns nil.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
