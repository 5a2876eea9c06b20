package policy

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

var regexTests = []struct {
	pattern, path string
	want          Verdict
}{
	{`b/c`, "/ab/cd", Allow},
	{`^b`, "/b", Deny},
	{`\.env$`, "/a/.env", Allow},
	{`\.env$`, "/a/.env\n", Deny},
	{`\.env$`, "/a/xenv", Deny},
	{`^/a(/|$)`, "/a", Allow},
	{`^/a(/|$)`, "/ab", Deny},
	{`^/a|/b`, "/c/b", Allow},
	{`(^/a|^/b)$`, "/b", Allow},
	{`^/ab?c+d*$`, "/acc", Allow},
	{`^/[^/]+$`, "/a/b", Deny},
	{`^/[]a-c-]+$`, "/]b-", Allow},
	{`^/a.*?z$`, "/abz", Allow},
	{`^/a.b$`, "/a\nb", Allow},
	{`^/a.b$`, "/a\xffb", Allow},
	{"/\xff$", "/\xfe", Deny},
	{"/\xff$", "/\xff", Allow},
	{`/café$`, "/café", Allow},
	{`^/\{a}$`, "/{a}", Allow},
	{`^/(?:a)`, "/a", Deny},
	{`^/b|(?:a)`, "/b", Deny},
	{`^/a{2}`, "/aa", Deny},
	{`^/(a{2}|b)`, "/aa", Unknown},
	{`^/a{0}b`, "/b", Unknown},
	{`^/tmp/\d+`, "/tmp/1", Unknown},
	{`^/tmp/\w+`, "/etc/a", Deny},
	{`^/tmp/\w+|etc`, "/etc/a", Unknown},
	{`(?i)/a`, "/a", Unknown},
	{`[[:alpha:]]`, "/a", Unknown},
	{`[é]`, "/é", Unknown},
	{`[z-a]`, "/a", Unknown},
	{`[\]`, "/a", Unknown},
	{`*.txt`, "/a.txt", Unknown},
}

func TestRegex(t *testing.T) {
	for _, test := range regexTests {
		got := verdictUnder(regex(test.pattern), Subject{Path: test.path})
		if got.Verdict != test.want || (got.Why != "") != (test.want == Unknown) {
			t.Errorf("%q on %q: got %v (%s), want %v", test.pattern, test.path, got.Verdict, got.Why, test.want)
		}
	}
}

func TestRegexErrors(t *testing.T) {
	for pattern, want := range map[string]string{
		`(?i)^/a`: "unexpected ^ operator in middle of expression",
		`(a`:      "never closed",
		`[a`:      "never closed",
		`a)`:      "closes nothing",
		`a\`:      "ends in a backslash",
	} {
		if _, err := NewRegex(PathKey, pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pattern, err, want)
		}
	}
}

func TestRegexWithMoreStatesThanAreKept(t *testing.T) {
	const width = 12
	r := regex("1" + strings.Repeat(".", width) + "$")
	for i := range 1 << (width + 1) {
		got, _ := r.match(&Subject{Path: fmt.Sprintf("/%0*b", width+1, i)}, false)
		if got != truthOf(i >= 1<<width) {
			t.Fatalf("wrong answer for %b", i)
		}
	}
	if kept := len(r.compiled(false).states); kept != maxStates {
		t.Errorf("%d states were kept, want %d", kept, maxStates)
	}
}

// FuzzRegex holds whatever we claim to evaluate against package regexp, which
// reads the same patterns in the same way as long as they are ASCII.
func FuzzRegex(f *testing.F) {
	for _, test := range regexTests {
		f.Add(test.pattern, test.path)
	}
	f.Fuzz(func(t *testing.T, pattern, path string) {
		r, err := NewRegex(PathKey, pattern)
		if err != nil || path == "" {
			return
		}
		got, why := r.match(&Subject{Path: path}, false)
		if (got == maybe) != (why != "") {
			t.Fatalf("%q on %q: %v with the reason %q", pattern, path, got, why)
		}
		ascii := !strings.ContainsFunc(pattern+path, func(c rune) bool { return c >= utf8.RuneSelf })
		reference, err := regexp.Compile("(?s)" + pattern)
		if err != nil || !ascii || r.NeverMatches() || r.Doubt() != "" {
			return
		}
		if want := truthOf(reference.MatchString(path)); got != want {
			t.Fatalf("%q on %q: got %v, want %v", pattern, path, got, want)
		}
	})
}

func BenchmarkNewRegex(b *testing.B) {
	const pattern = `^/Users/[^/]+/Library/Preferences/com\.apple\.(security|trustd)\.plist$`
	b.Run("NewRegex", func(b *testing.B) {
		for b.Loop() {
			regex(pattern)
		}
	})
	b.Run("regexp.Compile", func(b *testing.B) {
		for b.Loop() {
			regexp.MustCompile(pattern)
		}
	})
}
