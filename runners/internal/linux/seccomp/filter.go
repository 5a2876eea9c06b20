//go:build linux

// Package seccomp assembles and installs system call filters, and receives the
// calls that a filter traps.
package seccomp

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// Result is what a filter does with a call.
type Result struct {
	action uint32
	// Call and Reason say, for the log, what is refused and why.
	Call, Reason string
}

// The results that carry no errno.
var (
	Allow = Result{action: unix.SECCOMP_RET_ALLOW}
	// Trap hands the call to the filter's listener.
	Trap = Result{action: unix.SECCOMP_RET_USER_NOTIF}
	// Carry stops the call for a tracer, which takes it to an earlier filter's listener.
	Carry = Result{action: unix.SECCOMP_RET_TRACE | CarryMark}
)

// CarryMark tells [Carry] from the stops that a program's own filter asks for.
const CarryMark = 0x5357

// Fail makes the call return errno.
func Fail(errno unix.Errno) Result { return Result{action: unix.SECCOMP_RET_ERRNO | uint32(errno)} }

// Because returns the result with the name of what it refuses, and the reason.
func (r Result) Because(call, reason string) Result {
	r.Call, r.Reason = call, reason
	return r
}

// A Test examines 32 bits of one argument. The kernel ignores the upper half of
// an int, so a test that looked at it could be dodged.
type Test struct {
	offset      uint32
	mask, value uint32
	negate      bool
}

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// Masked tests that arg&mask is value.
func Masked(arg int, mask, value uint32) Test {
	return Test{offset: uint32(argsOffset + 8*arg), mask: mask, value: value}
}

// Is tests that an int argument is value.
func Is(arg int, value uint32) Test { return Masked(arg, ^uint32(0), value) }

// AnyOf tests that an argument has at least one of the bits.
func AnyOf(arg int, bits uint32) Test { return Masked(arg, bits, 0).Not() }

// Null returns the tests that together say that a pointer is nil.
func Null(arg int) []Test {
	high := Is(arg, 0)
	high.offset += 4
	return []Test{Is(arg, 0), high}
}

// Not inverts the test.
func (t Test) Not() Test {
	t.negate = !t.negate
	return t
}

// OwnPID, as a value in a test, stands for the process that installs the filter.
const OwnPID = 0x7ffffffe

// OwnSocket likewise stands for the descriptor on which it talks to its parent.
const OwnSocket = 0x7ffffffd

type rule struct {
	tests  []Test
	result Result
}

// A Filter gives each call the result of its first rule whose tests all hold.
type Filter struct {
	rules map[uint32][]rule
	// admitted, unless empty, holds the only forms of calls that reach the rules.
	// Any other is trapped.
	admitted map[uint32][][]Test
	// supervisor, unless zero, takes the place of every result but Allow.
	supervisor Result
}

// Supervised returns a filter that leaves all that it does not allow to a
// supervisor, by [Trap] or [Carry], so that refusals can be logged. The supervisor
// finds the result with [Filter.Decide].
func (f Filter) Supervised(by Result) *Filter {
	f.supervisor = by
	return &f
}

// give is the instruction that ends the program with a result.
func (f *Filter) give(result Result) Program {
	if result != Allow && f.supervisor != (Result{}) {
		result = f.supervisor
	}
	return instruction(give, 0, 0, result.action)
}

// Admit lets a form of a call reach the rules. From the first use, every call
// that is not admitted is trapped.
func (f *Filter) Admit(number uint32, tests ...Test) {
	if f.admitted == nil {
		f.admitted = map[uint32][][]Test{}
	}
	f.admitted[number] = append(f.admitted[number], tests)
}

// Add appends a rule for a system call.
func (f *Filter) Add(number uint32, result Result, tests ...Test) {
	if f.rules == nil {
		f.rules = map[uint32][]rule{}
	}
	if earlier := f.rules[number]; earlier != nil && len(earlier[len(earlier)-1].tests) == 0 {
		return // it could never be reached
	}
	f.rules[number] = append(f.rules[number], rule{tests, result})
}

// Program is an assembled filter: an array of struct sock_filter.
type Program []byte

const (
	instructionSize = 8

	load        = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
	and         = unix.BPF_ALU | unix.BPF_AND | unix.BPF_K
	jump        = unix.BPF_JMP | unix.BPF_JA
	jumpEqual   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	jumpGreater = unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K
	give        = unix.BPF_RET | unix.BPF_K
)

func instruction(code uint16, ifTrue, ifFalse uint8, k uint32) Program {
	p := binary.LittleEndian.AppendUint16(make(Program, 0, instructionSize), code)
	return binary.LittleEndian.AppendUint32(append(p, ifTrue, ifFalse), k)
}

func (p Program) length() int { return len(p) / instructionSize }

// Assemble returns the filter's program. Calls of another ABI (i386, x32) and
// numbers above newest get ENOSYS, since no rule was written with them in mind.
func (f *Filter) Assemble(newest uint32) Program {
	unknown := f.give(Fail(unix.ENOSYS))
	var spans []span
	for number := range newest + 2 {
		block := unknown
		if number <= newest && !IsUnassigned(number) {
			block = append(f.admission(number), f.block(f.rules[number])...)
		}
		if number == 0 || !slices.Equal(block, spans[len(spans)-1].block) {
			spans = append(spans, span{number, block})
		}
	}
	return slices.Concat(instruction(load, 0, 0, archOffset), instruction(jumpEqual, 1, 0, NativeArch()), unknown,
		instruction(load, 0, 0, numberOffset), search(spans))
}

// A span is the calls from first up to the next span, which one block decides.
type span struct {
	first uint32
	block Program
}

// IsUnassigned reports whether a number is in the gap between an architecture's own calls
// and those that all of them share, where a later kernel may put a call.
func IsUnassigned(number uint32) bool {
	if runtime.GOARCH == "arm64" {
		return 295 <= number && number <= 423
	}
	return 337 <= number && number <= 423
}

// NativeArch is the ABI of this program's own calls.
func NativeArch() uint32 {
	if runtime.GOARCH == "arm64" {
		return unix.AUDIT_ARCH_AARCH64
	}
	return unix.AUDIT_ARCH_X86_64
}

// search finds the call's span by bisection. Installing a filter runs it once
// for every system call, so its depth counts at start-up too.
func search(spans []span) Program {
	if len(spans) == 1 {
		return spans[0].block
	}
	half := len(spans) / 2
	lower := search(spans[:half])
	return slices.Concat(skipIf(jumpGreater, spans[half].first-1, true, lower), lower, search(spans[half:]))
}

// skipIf jumps over block when the comparison comes out as outcome. A
// conditional jump reaches only 255 instructions.
func skipIf(comparison uint16, k uint32, outcome bool, block Program) Program {
	switch distance := block.length(); {
	case distance > 255:
		far := instruction(jump, 0, 0, uint32(distance))
		return append(skipIf(comparison, k, !outcome, far), far...)
	case outcome:
		return instruction(comparison, uint8(distance), 0, k)
	default:
		return instruction(comparison, 0, uint8(distance), k)
	}
}

// admission runs on past its own end if the call is admitted, and else traps it.
func (f *Filter) admission(number uint32) Program {
	forms := f.admitted[number]
	if len(f.admitted) == 0 || slices.ContainsFunc(forms, func(tests []Test) bool { return len(tests) == 0 }) {
		return nil
	}
	p := f.give(Trap)
	for _, tests := range slices.Backward(forms) {
		p = append(guarded(tests, instruction(jump, 0, 0, uint32(p.length()))), p...)
	}
	return p
}

func (f *Filter) block(rules []rule) Program {
	var p Program
	for _, r := range rules {
		p = append(p, guarded(r.tests, f.give(r.result))...)
		if len(r.tests) == 0 {
			return p
		}
	}
	return append(p, f.give(Allow)...)
}

// guarded skips body unless all the tests hold.
func guarded(tests []Test, body Program) Program {
	for _, test := range slices.Backward(tests) {
		head := instruction(load, 0, 0, test.offset)
		if test.mask != ^uint32(0) {
			head = append(head, instruction(and, 0, 0, test.mask)...)
		}
		body = slices.Concat(head, skipIf(jumpEqual, test.value, test.negate, body), body)
	}
	return body
}
