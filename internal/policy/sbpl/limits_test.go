package sbpl_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

var runaways = []struct{ name, text, limit string }{
	{"loop", `(let loop () (loop))`, "evaluation steps"},
	{"do", `(do () (#f))`, "evaluation steps"},
	{"recursion", `(define (f) (+ 1 (f))) (f)`, "recursion depth"},
	{"macro loop", `(macro (m form) form) (m)`, "evaluation steps"},
	{"macro bomb", "(define-macro (m . x) `(m ,@x ,@x)) (m 1)", "limit"},
	{"string bomb", `(let loop ((s "x")) (loop (string-append s s)))`, "allocation"},
	{"list bomb", `(let loop ((l '(1))) (loop (append l l)))`, "allocation"},
	{"closures", `(let loop ((f 1)) (loop (lambda () f)))`, "limit"},
	{"one string", `(make-string 9000000000000000000)`, "allocation"},
	{"one vector", `(make-vector 9000000000000000000)`, "allocation"},
	{"circle", `(define l (list 1)) (set-cdr! l l) (length l)`, "evaluation steps"},
	{"circular code", `(define l (list 1)) (set-cdr! l l) (eval (cons 'list l))`, "limit"},
	{"comparisons", `(define s (make-string 20000000)) (let loop () (string-ci=? s s) (loop))`, "evaluation steps"},
	{"rules", `(let loop () (allow signal) (loop))`, "limit"},
	{"escapes", `(let loop () (call/cc (lambda (k) (k 1))) (loop))`, "limit"},
	{"unknown names", `(let loop () (allow signal frobnicate) (loop))`, "limit"},
	{"regexes", `(let loop () (regex "^/a(b|c)*[d-f]$") (loop))`, "limit"},
	{"entitlements", `(let loop () (require-entitlement "e" (entitlement-value "v")) (loop))`, "limit"},
	{"filter bomb", `(do ((f (literal "/") (require-all f f)) (n 0 (+ n 1))) ((= n 99) (allow file* f)))`, "allocation"},
	{"redefined bomb", bomb(99) + `(allow file* a)`, "allocation"},
	{"bomb in a scope", bomb(99) + `(with-filter a (allow file*))`, "allocation"},
	{"bomb in an entitlement", bomb(99) + `(require-entitlement "e" a)`, "allocation"},
	{"bomb in a socket", bomb(99) + `(allow network* (remote unix-socket (require-not a)))`, "allocation"},
	{"small bombs", bomb(12) + `(let loop () (allow file* a) (loop))`, "allocation"},
	{"filter depth", `(let loop ((f (literal "/"))) (loop (require-not f)))`, "filter nesting"},
	{"parentheses", strings.Repeat("(", 1001), "limit of 1000 levels"},
	{"quotes", strings.Repeat("'", 1<<20), "limit of 1000 levels"},
	{"size", strings.Repeat(" ", sbpl.MaxSource), "4 MiB"},
	{"imports", strings.Repeat(`(import "empty")`, 65), "64 in all"},
	{"import depth", `(import "1")`, "8 deep"},
}

// bomb defines a as a filter that doubles n times.
func bomb(n int) string {
	return `(define a (regex "^/a.*b$"))` + strings.Repeat(`(define a (require-any a a))`, n)
}

// largestBomb is the most doublings that compile.
const largestBomb = 19

func TestLargestBombIsDecided(t *testing.T) {
	profile := compile(t, "(version 1)"+bomb(largestBomb)+"(allow file* a)", sbpl.Options{})
	for path, want := range map[string]string{"/ab": "allow", "/ac": "deny"} {
		if got := decide(t, profile, "file-read-data", "path", path).Verdict.String(); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	if err := refusal(t, source("(version 1)"+bomb(largestBomb+1)+"(allow file* a)"), sbpl.Options{}); err.Code != diag.PolicyTooLarge {
		t.Error(err)
	}
}

func importChain() sbpl.Options {
	texts := map[string]string{"empty": "", "9": ""}
	for i := range 9 {
		texts[strconv.Itoa(i)] = fmt.Sprintf(`(import "%d")`, i+1)
	}
	return files(texts)
}

func TestRunawaysAreRefused(t *testing.T) {
	for _, runaway := range runaways {
		t.Run(runaway.name, func(t *testing.T) {
			err := refusal(t, source("(version 1)"+runaway.text), importChain())
			if err.Code != diag.PolicyTooLarge || !strings.Contains(err.Message, runaway.limit) || err.Pos.Line != 1 {
				t.Errorf("got %s: %v, want %q", err.Code, err, runaway.limit)
			}
		})
	}
}

func manyRules(n int) string {
	var text strings.Builder
	text.WriteString("(version 1)\n")
	for i := range n {
		fmt.Fprintf(&text, "(allow file-read* (literal \"/%d\"))\n", i)
	}
	return text.String()
}

func TestJustWithinTheLimits(t *testing.T) {
	for _, text := range []string{
		manyRules(110_000),
		"(version 1)(allow file* " + strings.Repeat("(require-not ", 998) + `(literal "/")` + strings.Repeat(")", 999),
		"(version 1)" + strings.Repeat(`(import "empty")`, 64),
		`(version 1)(import "2")`,
	} {
		compile(t, text, importChain())
	}
}

func benchmarkCompile(b *testing.B, sources []sbpl.Source, options sbpl.Options) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := sbpl.Compile(sources, options); err != nil {
			b.Fatal(err)
		}
	}
}

// The time for each rule should not grow with their number.
func BenchmarkGrowth(b *testing.B) {
	for _, n := range []int{4, 100, 1000, 10_000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			benchmarkCompile(b, source(manyRules(n)), sbpl.Options{})
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/rule")
		})
	}
}

// Each refusal should take less than 2 s.
func BenchmarkRunaway(b *testing.B) {
	for _, runaway := range runaways {
		b.Run(runaway.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := sbpl.Compile(source("(version 1)"+runaway.text), importChain()); err == nil {
					b.Fatal("compiled")
				}
			}
		})
	}
}
