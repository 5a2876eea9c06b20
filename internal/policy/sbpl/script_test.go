package sbpl_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// scripts returns the profiles in testdata by file and line. The top of
// testdata/decisions.sb describes the format.
func scripts(tb testing.TB) map[string]string {
	names, err := filepath.Glob("testdata/*.sb")
	if err != nil || len(names) == 0 {
		tb.Fatal("no scripts", err)
	}
	parts := map[string]string{}
	for _, name := range names {
		line := 1
		for part := range strings.SplitSeq(string(readFile(tb, name)), "---\n") {
			parts[fmt.Sprintf("%s:%d", filepath.Base(name), line)] = part
			line += strings.Count(part, "\n") + 1
		}
	}
	return parts
}

func TestScripts(t *testing.T) {
	for name, text := range scripts(t) {
		t.Run(name, func(t *testing.T) { runScript(t, text) })
	}
}

func runScript(t *testing.T, text string) {
	options := sbpl.Options{OS: "linux", Entitlements: map[string]sbpl.Entitlement{
		"yes": {Flag: true}, "no": {}, "groups": {Values: []string{"a", "b"}},
		"targets": {JSON: `{"org.example.mail": ["compose"]}`}, "rules": {Values: []string{"x"}, JSON: `"(allow file-write* (literal \"/extra\"))"`},
	}}
	var profile *sbpl.Profile
	if !strings.Contains(text, ";; error ") {
		profile = compile(t, text, options)
		if len(profile.Warnings) != strings.Count(text, ";; warning ") {
			t.Errorf("warnings: %v", profile.Warnings)
		}
	}
	for i, line := range strings.Split(text, "\n") {
		code, expectation, ok := strings.Cut(line, ";; ")
		if !ok {
			continue
		}
		switch word, rest, _ := strings.Cut(expectation, " "); word {
		case "error":
			// The expectation is a comment, unless a broken string swallows it.
			err := refusal(t, source(strings.Replace(text, ";; "+expectation, "", 1)), options)
			if err.Pos.Line != i+1 || !strings.Contains(err.Error(), rest) {
				t.Errorf("%s\ngot %v", line, err)
			}
		case "warning":
			code, want, _ := strings.Cut(rest, " ")
			if !slices.ContainsFunc(profile.Warnings, func(w diag.Diagnostic) bool {
				return w.Pos.Line == i+1 && w.Code == code && strings.Contains(w.Error(), want)
			}) {
				t.Errorf("%s\ngot %v", line, profile.Warnings)
			}
		default:
			query := append(strings.Fields(rest), "")
			got := decide(t, profile, query[0], query[1], query[2])
			if got.Verdict.String() != word || code != "" && got.Rule.Pos.Line != i+1 {
				t.Errorf("%s\ngot %v by %s", line, got.Verdict, got.Rule.Text)
			}
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, text := range scripts(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		profile, err := sbpl.Compile(source(text), sbpl.Options{OS: "macos", Fallbacks: map[string]string{"HOME": "/h"}})
		if err == nil {
			decide(t, profile, "file-read-data", "path", "/a/b")
			return
		}
		var refused *sbpl.Error
		if !errors.As(err, &refused) || refused.Pos.Line == 0 || strings.ContainsAny(err.Error()+refused.Excerpt, "\x1b\r\a") {
			t.Errorf("not a plain error with a place: %q", err)
		}
	})
}

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", `a"b\`, "\r\n\t\x00\x1b1", "\xff\ufeff\ufffdé", `")(allow default)("`, `^.[$()|*+?{}]\-`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		path := "/" + s + "x"
		text := fmt.Sprintf("(version 1)(allow signal (literal %s))(allow file* (regex %s))", syntax.String(s), syntax.String("^"+syntax.QuoteRegex(path)+"$"))
		compiled := compile(t, text, sbpl.Options{}).Policy
		if got := compiled.Rules()[0].Filter; got != (policy.Text{Key: policy.PathKey, Value: s}) {
			t.Errorf("%q reads back as %v", s, got)
		}
		if compiled.Decide("file-read-data", &policy.Subject{Path: path}).Verdict != policy.Allow {
			t.Errorf("the quoted pattern does not match %q", path)
		}
	})
}
