//go:build linux || darwin

package confine

import (
	"bytes"

	"github.com/sandwitness/sandwitness/internal/host"
)

// How the lines of the log and of the record begin. Only macOS's record has no time.
const (
	entryStart       = `{"time_unix_ms":`
	macOSRecordStart = `{"operation":"`
)

func (r *request) recordOutput() host.Output {
	return host.Output{Flag: "--record", Path: r.record, Kind: host.OutputKind{Name: "record", Recognise: isRecord}}
}

func isRecord(head []byte) bool {
	return firstLineHas(head, entryStart, `,"action":"`) || firstLineHas(head, macOSRecordStart, `","kind":"`)
}

// firstLineHas looks for a key in a line of JSON. No string can pose as one, as its quotes are escaped.
func firstLineHas(head []byte, start, key string) bool {
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return bytes.HasPrefix(line, []byte(start)) && bytes.Contains(line, []byte(key))
}
