//go:build linux

package seccomp

import "golang.org/x/sys/unix"

// NamesOwnPID reports whether the test compares with [OwnPID].
func (t Test) NamesOwnPID() bool { return t.value == OwnPID }

// AllHold reports whether the tests hold of a call's arguments. The pid stands
// for [OwnPID].
func AllHold(tests []Test, args *[6]uint64, pid func() int) bool {
	for _, t := range tests {
		word := (t.offset - argsOffset) / 4
		value := t.value
		if t.NamesOwnPID() {
			value = uint32(pid())
		}
		if (uint32(args[word/2]>>(32*(word%2)))&t.mask == value) == t.negate {
			return false
		}
	}
	return true
}

// Decide returns what the filter's rules say of a call, whether or not it is admitted.
func (f *Filter) Decide(number uint32, args *[6]uint64, pid func() int) Result {
	for _, r := range f.rules[number] {
		if AllHold(r.tests, args, pid) {
			return r.result
		}
	}
	return Allow
}

// Errno returns the error of a result made by [Fail].
func (r Result) Errno() unix.Errno { return unix.Errno(r & unix.SECCOMP_RET_DATA) }
