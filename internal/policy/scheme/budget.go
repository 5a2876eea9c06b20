package scheme

import "fmt"

// MaxNesting bounds how deeply lists may nest in a source.
const MaxNesting = 1000

const (
	maxSteps = 6_000_000
	// The collector lets the heap grow to twice what is live.
	maxBytes = 96 << 20
	maxDepth = 10_000

	pairSize  = 48
	slotSize  = 16
	frameSize = 96
	// Copying or comparing this many bytes costs about as much as one step.
	bytesPerStep = 64
)

// A Budget counts the steps of every interpreter that shares it, so that
// evaluating a program again buys it no more time. The zero value is ready.
type Budget struct{ steps int }

// Steps returns how many have been taken.
func (b *Budget) Steps() int { return b.steps }

// Step charges for n steps of work.
func (in *Interp) Step(n int) {
	in.budget.steps += n
	if in.budget.steps > maxSteps {
		in.outOfSteps()
	}
}

// Allocate charges for n bytes that the program may keep.
func (in *Interp) Allocate(n int) {
	if n > maxBytes-in.bytes {
		in.outOfMemory()
	}
	in.bytes += n
}

// scratch charges for a temporary array. Small ones are bounded by the depth
// limit; large ones could pile up in a recursion.
func (in *Interp) scratch(slots int) {
	if slots > 32 {
		in.Allocate(slots * slotSize)
	}
}

// enter charges for a level of recursion, which the caller ends with leave.
func (in *Interp) enter() {
	in.depth++
	if in.depth > maxDepth {
		in.tooDeep()
	}
}

func (in *Interp) leave() { in.depth-- }

// The three refusals stay out of line so that the checks above can be inlined.

//go:noinline
func (in *Interp) outOfSteps() {
	in.exceed("the limit of %d evaluation steps", maxSteps, "look for a loop or a macro that never ends")
}

//go:noinline
func (in *Interp) outOfMemory() {
	in.exceed("the allocation limit of %d MiB", maxBytes>>20, "look for a string, list or macro that keeps growing")
}

//go:noinline
func (in *Interp) tooDeep() {
	in.exceed("the recursion depth limit of %d", maxDepth, "look for a procedure or a macro that calls itself without end")
}

func (in *Interp) exceed(format string, limit int, hint string) {
	panic(&Error{Span: in.site, Message: "evaluation exceeds " + fmt.Sprintf(format, limit), Hint: hint, Limit: true})
}
