package policy

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// An automaton is a deterministic matcher over bytes, built from a regexp/syntax
// program as texts arrive. Package regexp will not do: it reads UTF-8, which a
// path need not be, and cannot say what may still match after a directory's name.
type automaton struct {
	program *syntax.Prog
	// Bytes that the program cannot tell apart share a class.
	classOf [256]uint8
	start   *state

	building sync.Mutex
	states   map[string]*state
}

// maxStates bounds an automaton's memory. Later states are worked out afresh
// each time, which is slower and just as right.
const maxStates = 2048

// A state is what is known after some text has been read.
type state struct {
	// threads are the instructions that wait for a byte.
	threads []uint32
	// matched holds whatever follows, and matchesAtEnd if nothing does.
	matched, matchesAtEnd bool
	// settled means that no further text can change matchesAtEnd.
	settled bool
	// next is by class, and nil in a state that is not kept.
	next []atomic.Pointer[state]
}

// alive reports whether the text read so far, or a longer one, may match.
func (s *state) alive() bool { return s.matchesAtEnd || !s.settled }

// highBytes is where the bytes above ASCII stand among runes: in the private
// use area, where nothing has another case.
const highBytes = 0xE000

func runeOf(c byte) rune {
	if c >= utf8.RuneSelf {
		return highBytes + rune(c)
	}
	return rune(c)
}

func newAutomaton(pattern string, fold bool) *automaton {
	flags := syntax.Perl | syntax.DotNL
	if fold {
		flags |= syntax.FoldCase
	}
	parsed, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil
	}
	a := &automaton{program: program, states: map[string]*state{}}
	a.classify()
	// The start is made apart from other states, as ^ holds in it alone.
	a.start = a.newState(nil, syntax.EmptyBeginText)
	a.start.next = a.newTransitions()
	return a
}

func (a *automaton) classify() {
	var startsClass [257]bool
	isolate := func(c byte) { startsClass[c], startsClass[int(c)+1] = true, true }
	for _, inst := range a.program.Inst {
		for _, r := range inst.Rune {
			// The low byte of a rune undoes runeOf.
			c := byte(r)
			isolate(c)
			if isLetter(c) {
				isolate(c ^ ('a' - 'A'))
			}
		}
	}
	isolate('\n')
	startsClass[utf8.RuneSelf] = true
	for c := 1; c < len(a.classOf); c++ {
		a.classOf[c] = a.classOf[c-1]
		if startsClass[c] {
			a.classOf[c]++
		}
	}
}

func (a *automaton) newTransitions() []atomic.Pointer[state] {
	return make([]atomic.Pointer[state], int(a.classOf[255])+1)
}

func (a *automaton) run(text string) *state {
	s := a.start
	for i := 0; i < len(text) && !s.settled; i++ {
		s = a.step(s, text[i])
	}
	return s
}

func (a *automaton) step(from *state, c byte) *state {
	if from.next != nil {
		if to := from.next[a.classOf[c]].Load(); to != nil {
			return to
		}
	}
	var reached []uint32
	for _, pc := range from.threads {
		if inst := &a.program.Inst[pc]; inst.MatchRune(runeOf(c)) {
			reached = append(reached, inst.Out)
		}
	}
	to := a.stateAt(reached)
	if from.next != nil && to.next != nil {
		from.next[a.classOf[c]].Store(to)
	}
	return to
}

// acceptsAllAfter reports whether every text that goes on from a state matches,
// as with ".*$". It gives up, with false, after a few states.
func (a *automaton) acceptsAllAfter(from *state) bool {
	const patience = 16
	seen := []*state{from}
	for i := 0; i < len(seen); i++ {
		for c := range 256 {
			to := a.step(seen[i], byte(c))
			if !to.matchesAtEnd || len(seen) > patience {
				return false
			}
			if !to.matched && !slices.Contains(seen, to) {
				seen = append(seen, to)
			}
		}
	}
	return true
}

func (a *automaton) stateAt(reached []uint32) *state {
	slices.Sort(reached)
	reached = slices.Compact(reached)
	var key []byte
	for _, pc := range reached {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	a.building.Lock()
	defer a.building.Unlock()
	s := a.states[string(key)]
	if s == nil {
		s = a.newState(reached, 0)
		if len(a.states) < maxStates {
			s.next = a.newTransitions()
			a.states[string(key)] = s
		}
	}
	return s
}

// newState adds the program's start to what was reached, as a match may begin anywhere.
func (a *automaton) newState(reached []uint32, holds syntax.EmptyOp) *state {
	start := []uint32{uint32(a.program.Start)}
	s := &state{}
	s.threads, s.matched = a.closure(slices.Concat(reached, start), holds)
	_, s.matchesAtEnd = a.closure(slices.Concat(reached, start), holds|syntax.EmptyEndText)
	s.settled = s.matched || len(s.threads) == 0 && !s.matchesAtEnd
	return s
}

// closure follows every instruction that reads nothing. It uses up pending.
func (a *automaton) closure(pending []uint32, holds syntax.EmptyOp) (threads []uint32, matched bool) {
	seen := make([]bool, len(a.program.Inst))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				pending = append(pending, inst.Out)
			}
		default:
			threads = append(threads, pc)
		}
	}
	return threads, matched
}
