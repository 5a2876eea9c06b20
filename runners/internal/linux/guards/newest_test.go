//go:build linux

package guards

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
)

func init() { children["numbers"] = callByNumber }

// callByNumber makes each call with null arguments.
func callByNumber(numbers []string) {
	for _, n := range numbers {
		say(n, raw(uintptr(number(n))))
	}
}

func TestRecentCalls(t *testing.T) {
	f := newFixture(t)
	harmless := strconv.Itoa(unix.SYS_RSEQ_SLICE_YIELD)
	want := f.expect(unconfined, child("numbers", harmless), nil)
	const unassigned = 400
	for _, n := range append(slices.Collect(maps.Keys(calls.Withheld)), unassigned, calls.Newest+1, calls.Newest+2) {
		want[strconv.Itoa(int(n))] = "ENOSYS"
	}
	command := child("numbers", stepsOf(want)...)
	for _, f.profile = range []string{f.profile, "(version 1)(allow default)"} {
		f.expect(exact, command, want)
		f.expect(kernel, command, want)
	}
	// Go raises its limit on open files as it starts, which takes proc.
	pledged := []string{filepath.Join(testenv.Bin(t), "sandwitness-exec"), "--promises", "stdio rpath proc"}
	f.expect(unconfined, append(pledged, command...), want)
}
