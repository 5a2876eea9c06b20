//go:build linux

package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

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

// Stops reports whether a call is one that a supervised filter does not let through.
func (f *Filter) Stops(number uint32, args *[6]uint64, pid func() int) bool {
	admits := func(tests []Test) bool { return AllHold(tests, args, pid) }
	if len(f.admitted) > 0 && !slices.ContainsFunc(f.admitted[number], admits) {
		return true
	}
	return f.Decide(number, args, pid) != Allow
}

// StopsAllOf reports whether the filter is sure to stop every call that another does.
func (f *Filter) StopsAllOf(other *Filter) bool {
	if len(other.admitted) > 0 {
		return false
	}
	for number, theirs := range other.rules {
		for i, theirRule := range theirs {
			if theirRule.result != Allow && !f.stopsWhenever(number, theirRule.tests, theirs[:i]) {
				return false
			}
		}
	}
	return true
}

// stopsWhenever reports whether a call is stopped if the tests hold of it, and it
// matches none of the earlier rules.
func (f *Filter) stopsWhenever(number uint32, tests []Test, earlier []rule) bool {
	for _, ours := range f.rules[number] {
		if ours.result == Allow {
			if !slices.ContainsFunc(earlier, func(r rule) bool { return slices.Equal(r.tests, ours.tests) }) {
				return false
			}
		} else if !slices.ContainsFunc(ours.tests, func(t Test) bool { return !t.followsFrom(tests) }) {
			return true
		}
	}
	return false
}

// followsFrom reports whether the test is sure to hold when all the others do.
func (t Test) followsFrom(others []Test) bool {
	return slices.ContainsFunc(others, func(other Test) bool {
		bothAnyOf := t.negate && other.negate && t.value == 0 && other.value == 0 && t.offset == other.offset
		return other == t || bothAnyOf && other.mask&^t.mask == 0
	})
}

// Errno returns the error of a result made by [Fail].
func (r Result) Errno() unix.Errno { return unix.Errno(r.action & unix.SECCOMP_RET_DATA) }
