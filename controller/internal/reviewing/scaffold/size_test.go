package scaffold_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/scaffold"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// shapes are the rules that large profiles repeat, with a place for a number.
var shapes = []struct{ name, rule string }{
	{"folders", `(allow file-read* file-write* (subpath "/data/%d"))`},
	{"fixtures", `(allow file-read* (subpath (string-append (param "D") "/%d")))`},
	{"denies", `(deny file-read* (subpath "/open/%d"))`},
	{"shadowed", `(deny file-read* (subpath "/closed/%d"))`},
	{"exceptions", `(allow file-write* (require-all (subpath "/data/%d") (require-not (regex #"/\.git$"))))`},
	{"regexes", `(allow file-read* (regex #"^/data/%d/[a-z]+$"))`},
	{"suffixes", `(deny file-read* (regex #"\.x%d$"))`},
	{"names", `(allow mach-lookup (global-name "com.example.%d"))`},
	{"ports", `(allow network-outbound (remote tcp "*:%d"))`},
}

// writeProfile writes a profile that repeats a rule.
func writeProfile(tb testing.TB, rule string, count int) string {
	var text strings.Builder
	text.WriteString(`(version 1) (deny default) (allow file-read* (subpath "/open"))` + "\n")
	for i := range count {
		fmt.Fprintf(&text, rule+"\n", 1000+i)
	}
	file := filepath.Join(tb.TempDir(), "large.sb")
	if err := os.WriteFile(file, []byte(text.String()), 0o600); err != nil {
		tb.Fatal(err)
	}
	return file
}

// Allocations stand for work, as they do not depend on how busy the machine is.
func TestWorkGrowsInStepWithTheRules(t *testing.T) {
	for _, shape := range shapes {
		allocations := func(count int) float64 {
			file := writeProfile(t, shape.rule, count)
			return testing.AllocsPerRun(1, func() { must(scaffold.Specimen([]string{file}, format.Environment{}, ".")) })
		}
		if few, many := allocations(15), allocations(150); many > 12*few {
			t.Errorf("%s: ten times the rules took %.0f times the allocations", shape.name, many/few)
		}
	}
}

func BenchmarkSpecimen(b *testing.B) {
	for _, shape := range shapes {
		for _, count := range []int{200, 2000} {
			b.Run(fmt.Sprint(shape.name, "/", count), func(b *testing.B) {
				file := writeProfile(b, shape.rule, count)
				b.ReportAllocs()
				for b.Loop() {
					must(scaffold.Specimen([]string{file}, format.Environment{}, "."))
				}
			})
		}
	}
}
