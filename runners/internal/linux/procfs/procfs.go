//go:build linux

// Package procfs reads what /proc says of a process or thread.
package procfs

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Dir returns the directory of a process or thread.
func Dir(id int) string { return "/proc/" + strconv.Itoa(id) }

// Status is the text of a status file.
type Status []byte

// ReadStatus reads the status of a process or thread.
func ReadStatus(id int) (Status, error) { return read(Dir(id) + "/status") }

// read avoids package os, which would offer each file to the poller.
func read(path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	text := make([]byte, 0, 2048)
	for {
		n, err := unix.Read(fd, text[len(text):cap(text)])
		if err != nil {
			return nil, &os.PathError{Op: "read", Path: path, Err: err}
		}
		if text = text[:len(text)+n]; len(text) < cap(text) {
			return text, nil
		}
		text = slices.Grow(text, len(text))
	}
}

// Numbers returns the numbers in a field. The kernel escapes newlines in the
// process's name, so the name cannot pose as a field.
func (s Status) Numbers(field string, base int) []uint64 {
	_, rest, _ := bytes.Cut(s, []byte("\n"+field+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	var numbers []uint64
	for word := range strings.FieldsSeq(string(line)) {
		if n, err := strconv.ParseUint(word, base, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Number returns the first number in a field, or zero if there is none.
func (s Status) Number(field string, base int) uint64 {
	if numbers := s.Numbers(field, base); len(numbers) > 0 {
		return numbers[0]
	}
	return 0
}

// HasSignal reports whether a signal is in a field such as SigCgt.
func (s Status) HasSignal(field string, signal unix.Signal) bool {
	return s.Number(field, 16)&(1<<(signal-1)) != 0
}

// Filters returns how many seccomp filters bind a process's first thread.
func Filters(pid int) (int, error) {
	status, err := ReadStatus(pid)
	return int(status.Number("Seccomp_filters", 10)), err
}
