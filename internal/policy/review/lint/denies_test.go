package lint_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestSpellingDoesNotMatter(t *testing.T) {
	spellings := []string{
		`(allow %[1]s %[2]s) (deny %[1]s %[3]s)`,
		`(allow %[1]s (require-all %[2]s (require-not %[3]s)))`,
		`(allow %[1]s (require-not (require-any (require-not %[2]s) %[3]s)))`,
		`(allow %[1]s %[2]s) (deny %[1]s (require-all %[2]s %[3]s))`,
		`(allow %[1]s %[2]s) (deny %[1]s (require-not (require-not %[3]s)))`,
	}
	const secret, pattern = `(subpath "/Users/u/a/s")`, `(regex #"/\.env$")`
	for _, c := range []struct{ name, ops, protected, after, want string }{
		{"holds", "file-read*", secret, "", ""},
		{"rename of an ancestor", "file-read* file-write*", secret, "", "rename_bypass"},
		{"ancestors pinned", "file-read* file-write*", secret, `(deny file-write-unlink (path-ancestors "/Users/u/a/s"))`, ""},
		{"reopened", "file-read*", secret, `(allow file-read* (subpath "/Users/u/a"))`, "shadowed_rule"},
		{"an exception", "file-read*", secret, `(allow file-read* (subpath "/Users/u/a/s/pub"))`, ""},
		{"a member", "file-read*", secret, `(allow file-read-data (subpath "/Users/u/a"))`, "wildcard_deny_beaten"},
		{"a socket", "file-read*", `(literal "/Users/u/d.sock")`, `(allow network*)`, "connectable_socket"},
		{"a pattern holds", "file-read*", pattern, "", ""},
		{"a pattern reopened", "file-read*", pattern, `(allow file-read* (subpath "/Users/u/a"))`, "shadowed_rule"},
		{"a pattern's exception", "file-read*", pattern, `(allow file-read* (literal "/Users/u/a/.env"))`, ""},
	} {
		for _, spelling := range spellings {
			rules := fmt.Sprintf(spelling, c.ops, `(subpath "/Users/u")`, c.protected) + "\n" + c.after
			if findings := check(t, nil, profile(rules)); summary(findings) != c.want {
				t.Errorf("%s: %s: got %v, want %q", c.name, rules, findings, c.want)
			}
		}
	}
}

func TestCarveOutsThatProtectNothing(t *testing.T) {
	const carved = `(allow file-write* (require-all (subpath "/t/w") (require-not (subpath "/t/w/.git"))))`
	for rules, want := range map[string]string{
		`(allow file-write* (subpath "/t"))` + carved:                                                              "shadowed_rule",
		`(allow file-write* (subpath "/u"))` + carved:                                                              "",
		`(allow default)` + carved:                                                                                 "shadowed_rule",
		`(allow default) (deny file-write*)` + carved:                                                              "",
		`(allow file-read* (require-not (subpath "/a")) (require-not (subpath "/b")))`:                             "shadowed_rule+1",
		`(allow file-read* (require-all (require-not (subpath "/a")) (require-not (subpath "/b"))))`:               "",
		`(allow file-read* (subpath "/v") (require-all (subpath "/w") (require-not (regex #"\.env$" #"^/v/a$"))))`: "",
	} {
		if findings := check(t, nil, profile(rules)); summary(findings) != want {
			t.Errorf("%s: got %v, want %q", rules, findings, want)
		}
	}
}

func TestReopenedPatterns(t *testing.T) {
	for _, c := range []struct{ denied, allowed, want string }{
		{`^/w/secret`, `file-read* (subpath "/w")`, "shadowed_rule"},
		{`^/w/secret`, `file-read* (subpath "/w/secrets/pub")`, ""},
		{`^/Users/[^/]+/\.ssh/`, `file-read* (subpath "/Users/u")`, "shadowed_rule"},
		{`^/Users/[^/]+/\.ssh/`, `file-read* (subpath "/Users/u/src")`, ""},
		{`^/Users/[^/]+/\.ssh/`, `file-read* (literal "/Users/u/.ssh/config")`, ""},
		{`^/(a|b)/key$`, `file-read* (subpath "/b")`, "shadowed_rule"},
		{`^/(a|b)/key$`, `file-read* (literal "/a/key")`, ""},
		{`\.env$`, `file-read* (regex #"^/Users/[^/]+/src")`, "shadowed_rule"},
		{`\.env$`, `file-read* (regex #"^/w/[^/]*$")`, "shadowed_rule"},
		{`\.env$`, `file-read* (prefix "/w/app")`, "shadowed_rule"},
		{`\.env`, `file-read* (regex #"\.example$")`, ""},
		{`\.env$`, `file-read* (require-all (subpath "/w") (require-not (regex #"\.env$")))`, ""},
		{`\.env$`, `file-read* (subpath "/dev/fd")`, ""},
		{`^/dev/disk`, `file-read* (subpath "/dev")`, "shadowed_rule"},
		{`^/w/.*\.key$`, `file-read-data (regex #"\.key$")`, "wildcard_deny_beaten"},
		{`^/w/.*\.key$`, `file-read-data`, "wildcard_deny_beaten"},
		{`^/w/.*\.key$`, `file-read-metadata (subpath "/w")`, ""},
	} {
		// The other filter keeps the deny alive as a whole.
		deny := `(deny file-read* (require-all (literal "/z") (vnode-type FIFO)) (regex #"` + c.denied + `"))`
		allow := "(allow " + c.allowed + ")"
		if findings := check(t, nil, profile(deny+allow)); summary(findings) != c.want {
			t.Errorf("%s %s: got %v, want %q", deny, allow, findings, c.want)
		}
		if findings := check(t, nil, profile(allow+deny)); c.want == "shadowed_rule" && len(findings) > 0 {
			t.Errorf("%s %s: false alarms: %v", allow, deny, findings)
		}
	}
}

func TestOneFindingForEachCause(t *testing.T) {
	denies := repeated(`(deny file-read* (subpath "/w/a/s%d"))`, 40)
	const reopen, movable = `(allow file-read* (subpath "/w"))`, `(allow file-read* file-write* (subpath "/w"))` + "\n"
	for _, c := range []struct{ name, rules, want, says string }{
		{"one later allow", denies + reopen, "shadowed_rule+39", `"/w/a/s39" (line 41)`},
		{"over patterns too", denies + repeated(`(deny file-read* (regex #"^/w/%d.*key$"))`, 40) + reopen, "shadowed_rule+79", ", ..."},
		{"two later allows", denies + `(deny file-read* (literal "/v/s"))` + reopen + `(allow file-read* (subpath "/v"))`, "shadowed_rule+39 shadowed_rule", ""},
		{"one later deny", repeated(`(allow mach-lookup (global-name "a.%d"))`, 40) + `(deny mach-lookup (global-name-prefix "a."))`, "shadowed_rule+39", "the rule (line 41)"},
		{"one template", repeated(`(allow file-read* (subpath "_HOME/%d"))`, 40), "placeholder+39", `"_HOME/39" (line 41)`},
		{"one ancestor", movable + denies, "rename_bypass+39", ""},
		{"two operations", `(allow file-write-data file-write-mode (subpath "/w")) (deny file-write* (literal "/w/f"))`, "wildcard_deny_beaten", "name file-write-data and file-write-mode in"},
		{"the first is silenced", "; sandwitness:ignore shadowed_rule\n" + denies + reopen, "shadowed_rule+38", `(subpath "/w/a/s1") is not denied`},
		{"the last is silenced", strings.TrimSpace(denies) + " ; sandwitness:ignore shadowed_rule\n" + reopen, "shadowed_rule+38", `"/w/a/s38" (line 40); move`},
	} {
		findings := check(t, nil, profile(c.rules))
		if summary(findings) != c.want || !strings.Contains(findings[0].Error(), c.says) {
			t.Errorf("%s: got %v, want %q with %q", c.name, findings, c.want, c.says)
		}
	}
	hint := check(t, nil, profile(movable+denies))[0].Hint
	if findings := check(t, nil, profile(movable+denies+strings.TrimPrefix(hint, "add "))); len(findings) > 0 {
		t.Errorf("after %s: %v", hint, findings)
	}
}

func BenchmarkReopenedRules(b *testing.B) {
	for _, count := range []int{1000, 4000} {
		source := profile(repeated(`(deny file-read* (literal "/w/%[1]d/s") (regex #"^/w/%[1]d/.*key$")) (allow file-read* (subpath "/v/%[1]d"))`, count) + `(allow file* file-read* (subpath "/w"))`)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				check(b, nil, source)
			}
		})
	}
}
