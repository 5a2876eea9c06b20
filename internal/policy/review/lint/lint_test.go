package lint_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/review/lint"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func check(tb testing.TB, params map[string]string, sources ...sbpl.Source) []diag.Diagnostic {
	tb.Helper()
	profile, err := sbpl.Compile(sources, sbpl.Options{OS: "macos", Params: params, Import: importBuiltin})
	if err != nil {
		tb.Fatal(err)
	}
	return lint.Check(profile, lint.Place{Lookup: policy.ForeignMacOS, Dir: "/Users/u/w"})
}

func importBuiltin(_, name string) (file string, text []byte, err error) {
	if !strings.HasPrefix(name, sbpl.BuiltinPrefix) {
		return "", nil, os.ErrNotExist
	}
	text, err = load.Builtin(name)
	return name, text, err
}

func profile(rules string) sbpl.Source {
	return sbpl.Source{Name: "p.sb", Text: []byte("(version 1)\n" + rules)}
}

func repeated(format string, count int) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, format+"\n", i)
	}
	return b.String()
}

func summary(findings []diag.Diagnostic) string {
	var codes []string
	for _, f := range findings {
		if f.Severity == diag.Error {
			f.Code += "!"
		}
		if _, others, grouped := strings.Cut(f.Message, "; likewise "); grouped {
			f.Code += "+" + strings.Fields(others)[0]
		}
		codes = append(codes, f.Code)
	}
	return strings.Join(codes, " ")
}

// Each want lists codes, with a ! after one that fails open, and +N after one that names N more mistakes.
func TestFindings(t *testing.T) {
	const home = `(allow file-read* file-write* (subpath "/Users/u")) (deny file-read* (subpath "/Users/u/a/s"))`
	for _, c := range []struct{ name, rules, want string }{
		{"rename of the secret", home, "rename_bypass"},
		{"rename of an ancestor", home + `(deny file-write* (subpath "/Users/u/a/s"))`, "rename_bypass"},
		{"rename closed as advised", home + `(deny file-write-unlink (subpath "/Users/u/a/s") (path-ancestors "/Users/u/a/s"))`, ""},
		{"a home cannot be renamed", `(allow default) (deny file* (subpath "/Users/u/.ssh"))`, ""},
		{"allow through a link", `(allow file-write* (subpath "/tmp"))`, "symlinked_path"},
		{"deny through a link", `(allow default) (deny file-write* (literal "/etc/hosts"))`, "symlinked_path!"},
		{"exclusion through a link", `(allow file-write* (require-not (subpath "/tmp/x")))`, "symlinked_path!"},
		{"physical twin", `(allow file-write* (subpath "/tmp" "/private/tmp"))`, ""},
		{"the link itself", `(allow file-read* (literal "/tmp"))`, ""},
		{"unnormalised", `(allow file-read* (subpath "/a//b" "/a/../c" "/System/Volumes/Data/a/d"))`, "unnormalised_path+2"},
		{"final slash", `(allow file-read* (subpath "/a/" "/"))`, ""},
		{"later broad allow", `(deny file-read* (literal "/w/.env")) (allow file-read* (subpath "/w"))`, "shadowed_rule"},
		{"later allow over a pattern", `(deny file-read* (regex #"/\.env$")) (allow file-read* (subpath "/w"))`, "shadowed_rule"},
		{"deny after allow", `(allow file-read* (subpath "/w")) (deny file-read* (literal "/w/.env") (regex #"\.pem$"))`, ""},
		{"exception inside a deny", `(deny file-read* (subpath "/w") (regex #"^/w/")) (allow file-read* (subpath "/w/pub"))`, ""},
		{"dead allow", `(allow mach-lookup (global-name "a.b")) (deny mach-lookup (global-name-prefix "a."))`, "shadowed_rule"},
		{"redundant", `(allow file-read* (literal "/w/f")) (allow file-read* (subpath "/w"))`, ""},
		{"contradiction", `(allow file-read* (require-all (subpath "/a") (subpath "/b")))`, "never_matches"},
		{"extension and entitlement", `(allow file-read* (extension "x")) (allow file-write* (require-entitlement "y"))`, ""},
		{"a name that files lack in the model", `(allow file-issue-extension (extension-class "x"))`, ""},
		{"member beats wildcard", `(allow file-read-data (subpath "/w")) (deny file-read* (literal "/w/f"))`, "wildcard_deny_beaten"},
		{"member named too", `(allow file-read-data (subpath "/w")) (deny file-read* file-read-data (literal "/w/f"))`, ""},
		{"regex in literal", `(allow file-read* (literal "/Users/[^.]+/f") (subpath "/a/*"))`, "regex_in_literal+1"},
		{"odd names", `(allow file-read* (subpath "/a/c++" "/a/[id]" "/a/x (1)" "/a/__pycache__" "/a/@types"))`, ""},
		{"placeholders", `(allow file-read* (subpath "~/a" "${HOME}/b" "/a/{{user}}"))`, "placeholder+2"},
		{"relative", `(deny file-read* (literal ".env"))`, "relative_path!"},
		{"unanchored", `(allow file-write* (regex #"/tmp/x" #"^/a" #"\.log$"))`, "unanchored_regex"},
		{"socket", `(allow network*) (deny file* (literal "/run/d.sock"))`, "connectable_socket"},
		{"socket closed", `(allow network*) (deny file* network-outbound (literal "/run/d.sock"))`, ""},
		{"local on outbound", `(allow network* (local ip "localhost:*"))`, "local_on_outbound"},
		{"local on inbound", `(allow network-inbound (local ip "localhost:*"))`, ""},
		{"thousands of literals", "(allow file-read* " + repeated(`(literal "/store/%032d")`, 2000) + ")", "rule_too_large"},
		{"silenced above", "; sandwitness:ignore placeholder, relative_path -- why\r\n; more\r\n(allow file-read*\n(literal \"a\"))", ""},
		{"silenced on one line", "(allow file-read*\n(literal \"a\") ; sandwitness:ignore relative_path\n(literal \"b\"))", "relative_path"},
		{"another code", `(allow file-read* (literal "a")) ; sandwitness:ignore placeholder`, "relative_path"},
		{"a string is no comment", `(allow file-read* (literal "a; sandwitness:ignore relative_path "))`, "relative_path"},
		{"compiler's warning silenced", `(allow file-brand-new) ; sandwitness:ignore unknown_operation`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			findings := check(t, nil, profile(c.rules))
			if summary(findings) != c.want {
				t.Errorf("got %v, want %q", findings, c.want)
			}
		})
	}
}

func TestFindingsAreBounded(t *testing.T) {
	findings := check(t, nil, profile(repeated(`(allow file-read* (literal "f%d"))`, 500)))
	if len(findings) != 201 || findings[200].Code != "too_many_findings" {
		t.Errorf("got %d findings, want 200 and a note of the rest", len(findings))
	}
}

func read(t *testing.T, dir, name string) sbpl.Source {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return sbpl.Source{Name: name, Text: text}
}

func TestRealProfiles(t *testing.T) {
	dir, checked := filepath.Join(testenv.Corpus(t), "sbpl"), 0
	for line := range strings.Lines(string(read(t, dir, "MANIFEST.tsv").Text)) {
		cells := strings.Split(line, "\t")
		name := cells[0]
		clean := strings.HasPrefix(name, "chromium/") || strings.HasPrefix(name, "codex/")
		if !clean && name != "buckle-up/Ventrilo-profile.sb" {
			continue
		}
		var sources []sbpl.Source
		for _, part := range append(strings.Fields(cells[6]), name) {
			sources = append(sources, read(t, dir, part))
		}
		var params map[string]string
		if err := json.Unmarshal([]byte(cells[7]), &params); err != nil {
			t.Fatal(err)
		}
		findings := check(t, params, sources...)
		if clean && len(findings) > 0 {
			t.Errorf("%s: false alarms: %v", name, findings)
		}
		if !clean && !slices.ContainsFunc(findings, func(f diag.Diagnostic) bool {
			return f.Code == "regex_in_literal" && (f.Pos.Line == 58 || strings.Contains(f.Message, "(line 58)"))
		}) {
			t.Errorf("%s: the regex on line 58 is not among %v", name, findings)
		}
		checked++
	}
	if checked < 12 {
		t.Errorf("only %d profiles were checked", checked)
	}
}

func TestShippedProfilesAreClean(t *testing.T) {
	names, _ := filepath.Glob(filepath.Join(testenv.Root(), "specimens", "*", "*.sb"))
	if len(names) == 0 {
		t.Fatal("no profile was found")
	}
	params := map[string]map[string]string{
		"apps":     {"HOME": "/Users/u", "CWD": "/Users/u/w", "TMPDIR": "/private/tmp/t"},
		"examples": {"HOME": "/Users/u", "WORKSPACE": "/w", "CACHE": "/c"},
	}
	for _, name := range names {
		params := params[filepath.Base(filepath.Dir(name))]
		if findings := check(t, params, read(t, "", name)); len(findings) > 0 {
			t.Errorf("%s: %v", name, findings)
		}
	}
}

func BenchmarkTenThousandRules(b *testing.B) {
	source := profile(repeated(`(allow file-read* file-write* (subpath "/w/%[1]d")) (deny file-read* file-write* (literal "/w/%[1]d/s"))`, 5000))
	for b.Loop() {
		check(b, nil, source)
	}
}
