package pledge_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "stdio rpath", "vmm\tstdio\r\nstdio", "tmppath", "stdio,rpath", "STDIO", "stdio\x00", pledge.Unpledged.String()} {
		f.Add(seed)
	}
	known := pledge.Unpledged.Names()
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Fields(text)
		set, err := pledge.Parse(text)
		if slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(known, word) }) {
			if set != 0 || err == nil || !strings.Contains(err.Error(), "\nhint: ") {
				t.Fatalf("an unknown word gave %q, %v", set, err)
			}
			return
		}
		slices.Sort(words)
		if err != nil || set == pledge.Unpledged || !slices.Equal(slices.Compact(words), slices.Sorted(slices.Values(set.Names()))) {
			t.Fatalf("got %q, %v", set, err)
		}
		if again, err := pledge.Parse(set.String()); err != nil || again != set {
			t.Fatalf("%q reads back as %q, %v", set, again, err)
		}
	})
}
