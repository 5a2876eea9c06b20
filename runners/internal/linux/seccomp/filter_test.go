//go:build linux

package seccomp

import (
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

type input struct {
	Number, Arch uint32
	_            uint64
	Args         [6]uint64
}

// run interprets classic BPF.
func run(t *testing.T, p Program, in input) Result {
	t.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, in)
	if err != nil {
		t.Fatal(err)
	}
	var a uint32
	for {
		code, k, skip := binary.LittleEndian.Uint16(p), binary.LittleEndian.Uint32(p[4:]), 0
		switch {
		case code == give:
			return Result{action: k}
		case code == load:
			a = binary.LittleEndian.Uint32(data[k:])
		case code == and:
			a &= k
		case code == jump:
			skip = int(k)
		case code == jumpEqual && a == k, code == jumpGreater && a > k:
			skip = int(p[2])
		case code == jumpEqual, code == jumpGreater:
			skip = int(p[3])
		default:
			t.Fatalf("unknown instruction %#x", code)
		}
		p = p[(1+skip)*instructionSize:]
	}
}

// A plainRule is a rule as its author means it.
type plainRule struct {
	number uint32
	result Result
	holds  []func([6]uint64) bool
}

func randomTests(r *rand.Rand) ([]Test, func([6]uint64) bool) {
	arg, mask, value := r.IntN(6), r.Uint32N(4), r.Uint32N(4)
	switch r.IntN(5) {
	case 0:
		return []Test{Is(arg, value)}, func(a [6]uint64) bool { return uint32(a[arg]) == value }
	case 1:
		return []Test{Is(arg, value).Not()}, func(a [6]uint64) bool { return uint32(a[arg]) != value }
	case 2:
		return []Test{AnyOf(arg, mask)}, func(a [6]uint64) bool { return uint32(a[arg])&mask != 0 }
	case 3:
		return []Test{Masked(arg, mask, value)}, func(a [6]uint64) bool { return uint32(a[arg])&mask == value }
	default:
		return Null(arg), func(a [6]uint64) bool { return a[arg] == 0 }
	}
}

func firstThatHolds(rules []plainRule, in input, otherwise Result) Result {
	for _, rule := range rules {
		matches := rule.number == in.Number
		for _, holds := range rule.holds {
			matches = matches && holds(in.Args)
		}
		if matches {
			return rule.result
		}
	}
	return otherwise
}

func TestProgramsFollowTheirRules(t *testing.T) {
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		// Few numbers make long blocks and many a deep search: both need far jumps.
		newest := uint32(1) << r.IntN(9)
		var f Filter
		admitted := make([]plainRule, int(seed%2)*r.IntN(400))
		for i := range admitted {
			tests, holds := randomTests(r)
			admitted[i] = plainRule{number: r.Uint32N(newest + 1), result: Allow}
			admitted[i].holds = append(admitted[i].holds, holds)
			f.Admit(admitted[i].number, tests...)
		}
		rules := make([]plainRule, r.IntN(400))
		for i := range rules {
			rules[i] = plainRule{number: r.Uint32N(newest + 1), result: Fail(unix.Errno(100 + i))}
			var all []Test
			for range (r.IntN(60) + 19) / 20 {
				tests, holds := randomTests(r)
				all, rules[i].holds = append(all, tests...), append(rules[i].holds, holds)
			}
			f.Add(rules[i].number, rules[i].result, all...)
		}
		program := f.Assemble(newest)
		for range 200 {
			in := input{Number: r.Uint32N(newest + 2), Arch: arch}
			for i := range in.Args {
				in.Args[i] = r.Uint64N(4) | r.Uint64N(2)<<32
			}
			switch r.IntN(20) {
			case 0:
				in.Arch = unix.AUDIT_ARCH_I386
			case 1:
				in.Number |= 1 << 30 // x32
			}
			want := Fail(unix.ENOSYS)
			if in.Arch == arch && in.Number <= newest {
				want = firstThatHolds(rules, in, Allow)
				if got := f.Decide(in.Number, &in.Args, nil); got != want {
					t.Fatalf("seed %d: the rules say %#x of %+v, want %#x", seed, got, in, want)
				}
				if len(admitted) > 0 && firstThatHolds(admitted, in, Trap) == Trap {
					want = Trap
				}
			}
			if got := run(t, program, in); got != want {
				t.Fatalf("seed %d: %+v gave %#x, want %#x", seed, in, got, want)
			}
		}
	}
}
