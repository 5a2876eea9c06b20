//go:build linux

// Package promisecalls says which Linux system calls each of pledge's promises allows.
// The filter lets through what the promises are sure to allow, and the broker
// reads the same table for everything else.
package promisecalls

import (
	"maps"
	"math/bits"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// A way is one form of a call, with the promises that it needs.
type way struct {
	needs pledge.Promises
	tests []seccomp.Test
	// pathless is set if it is allowed only with an empty path, which takes the
	// broker to see.
	pathless bool
}

type table map[uint32][]way

func (t table) allow(needs pledge.Promises, numbers ...uint32) {
	for _, number := range numbers {
		t.when(needs, number)
	}
}

func (t table) when(needs pledge.Promises, number uint32, tests ...seccomp.Test) {
	t[number] = append(t[number], way{needs: needs, tests: tests})
}

// forValues allows a call when one argument is any of the values.
func (t table) forValues(needs pledge.Promises, number uint32, arg int, values ...uint32) {
	for _, value := range values {
		t.when(needs, number, seccomp.Is(arg, value))
	}
}

var ways = sync.OnceValue(func() table {
	t := table{}
	t.stdio()
	t.files()
	t.network()
	t.processes()
	t.legacy()
	// The kernel rules say that these do not exist, so to try one breaks no promise.
	t.allow(0, slices.Collect(maps.Keys(calls.Withheld))...)
	return t
})

// Guard makes a filter trap each call that the promises do not allow.
func Guard(filter *seccomp.Filter, held pledge.Promises) {
	for number, forms := range ways() {
		for _, w := range forms {
			if held.Has(w.needs) && !w.pathless && !slices.ContainsFunc(w.tests, seccomp.Test.NamesOwnPID) {
				filter.Admit(number, w.tests...)
			}
		}
	}
}

// A Call is a trapped call.
type Call struct {
	Number uint32
	Args   *[6]uint64
	// Thread is the caller's id.
	Thread int
	// PID and Pathless are asked only when needed.
	PID      func() int
	Pathless func() bool
}

// Check reports whether the promises allow a call. If not, missing is one that
// it needs, or zero if none would do.
func Check(held pledge.Promises, call Call) (missing pledge.Promises, ok bool) {
	if held == pledge.Unpledged {
		return 0, true
	}
	// musl's raise and abort name the calling thread, which no filter can recognise.
	if call.Number == unix.SYS_TKILL && int(int32(call.Args[0])) == call.Thread && held.Has(pledge.Stdio) {
		return 0, true
	}
	fewest := 64
	for _, w := range ways()[call.Number] {
		if !seccomp.AllHold(w.tests, call.Args, call.PID) || w.pathless && !call.Pathless() {
			continue
		}
		lacking := uint64(w.needs &^ held)
		if lacking == 0 {
			return 0, true
		}
		if n := bits.OnesCount64(lacking); n < fewest {
			fewest, missing = n, 1<<bits.TrailingZeros64(lacking)
		}
	}
	return missing, false
}
