package lint_test

import (
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/review/lint"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// Each want is as in TestFindings, so a ! marks a refusal. A comment silences each finding, and check reports it too.
func TestDeniesThatAreSpelledRightly(t *testing.T) {
	const ssh = `(deny file-read* (subpath "/h/u/.ssh"))`
	for _, c := range []struct{ rules, want, hint string }{
		{`(deny file-read* (literal "/h/u/.ssh"))`, "directory_only", `(subpath "/h/u/.ssh")`},
		{`(deny file-write* (regex #"^/h/u/\.ssh$"))`, "directory_only", `(subpath "/h/u/.ssh")`},
		{`(deny file-read* (literal "~/.ssh"))`, "placeholder!", `(subpath "/h/u/.ssh")`},
		{`(deny file-read* (literal "/h/u/.ssh/key"))`, "", ""},
		{`(deny file-read* (literal "/h/u/.ssh"))` + ssh, "", ""},
		{`(deny file-write-unlink (literal "/h/u/.ssh"))`, "", ""},
		{`(deny file-write* (path-ancestors "/h/u/.ssh/key") (literal "/h/u/.ssh/key"))`, "", ""},

		{`(deny file-read* (require-all (subpath "/h/u/.ssh") (subpath "/h/u/.aws")))`, "never_matches!", "require-any"},
		{`(deny file-read* (require-all (subpath "/a") (subpath "/ab")))`, "never_matches!", "require-any"},
		{`(deny file-read* (literal "/f") (require-all (subpath "/a") (regex #"^/b/")))`, "never_matches!", "require-any"},
		{`(deny network-outbound (require-all (remote tcp "*:80") (remote tcp "*:443")))`, "never_matches!", "require-any"},
		{`(deny file-read* (require-all (subpath (param "DIR")) (subpath "/b")))`, "never_matches", "require-any"},
		{`(deny file-read* (require-all (subpath "/h/") (subpath "/h/u") (prefix "/h/u/") (regex #"\.pem$")))`, "", ""},
		{`(deny file-read* (subpath "/h") (require-all (subpath "/h/a") (subpath "/h/b")))`, "", ""},

		{ssh + `(allow file-read* (subpath "/h/u"))`, "shadowed_rule", "move"},
		{`(deny file-read* (regex #"^/h/u/\.ssh/")) (allow file-read* (subpath "/h/u"))`, "shadowed_rule", "move"},
		{`(deny network-outbound (remote tcp "*:25")) (allow network-outbound (remote ip "*:*"))`, "shadowed_rule", "move"},
		{`(allow file-read-data (subpath "/h/u"))` + ssh, "wildcard_deny_beaten", "file-read-data"},
		{`(allow file-read-data)` + ssh, "wildcard_deny_beaten", "file-read-data"},
		{`(allow file-read* (subpath "/h/u")) (allow file-read-metadata)` + ssh, "", ""},
		{ssh + `(allow file-read* (literal "/h/u/.ssh/config"))`, "", ""},
		{ssh + `(allow file-read* (subpath "/h/u/.ssh"))`, "", ""},
		{ssh + `(allow file-read*)`, "", ""},

		{`(deny file-read* (global-name "/h/u/.ssh/key"))`, "inapplicable_filter!", `(subpath "/h/u/.ssh/key")`},
		{`(deny file-write* (remote ip "*:80"))`, "inapplicable_filter!", "path"},
		{`(deny network-outbound (global-name "example.com"))`, "inapplicable_filter!", "remote tcp"},
		{`(deny process-fork (literal "/usr/bin/curl"))`, "inapplicable_filter!", "remove"},
		{`(deny mach-lookup (literal "com.example"))`, "inapplicable_filter", "global-name"},
		{`(deny file-read* mach-lookup (global-name "a") (literal "/f"))`, "", ""},
		{`(deny default (global-name "a")) (deny network* (remote ip "*:80") (literal "/s"))`, "", ""},
		{ssh + `(deny file-read* (global-name "/h/u/.ssh/key"))`, "", ""},

		{`(deny process-execute (literal "/usr/bin/curl"))`, "unknown_operation!", "process-exec*"},
		{`(deny network-outgoing)`, "unknown_operation!", "network-outbound"},
		{`(deny network-connect (remote tcp "*:25"))`, "unknown_operation!", "network-outbound"},
		{`(deny file-read-all (subpath "/h"))`, "unknown_operation!", "file-read*"},
		{`(deny file-write-delete)`, "unknown_operation!", "file-write-unlink"},
		{`(deny file-write* file-write-delete (subpath "/h"))`, "", ""},
		{`(deny network*) (deny network-connect)`, "", ""},
		{`(allow network-connect) (deny quantum-entangle process-info-brand-new mach-brand-new)`, "", ""},

		{`(deny process-exec (literal "curl"))`, "relative_path!", `write "/usr/bin/curl"`},
		{`(deny process-exec (literal "absent"))`, "relative_path!", "program's whole path"},
		{`(deny network-outbound (literal "example.com"))`, "relative_path!", "cannot name a host"},
		{`(deny file-read* (subpath "absent/x"))`, "relative_path!", "whole path"},
		{`(deny file-read* (regex #"^absent/x"))`, "relative_path!", "whole path"},
		{`(deny file-read* (subpath "./absent"))`, "relative_path!", `write "/h/u/w/absent"`},
		{`(deny file-read* (regex #"(^|/)\.env$" #"^(/private)?/x" #"[\\.]" #"a\\x2db" #"\\.*"))`, "", ""},
	} {
		compile := func(comment string) *sbpl.Profile {
			compiled, err := sbpl.Compile([]sbpl.Source{profile("(allow default)\n" + c.rules + comment)}, sbpl.Options{Params: map[string]string{"DIR": "/given"}})
			if err != nil {
				t.Fatal(err)
			}
			return compiled
		}
		found := lint.DeadDenies(compile(""), machine())
		if summary(found) != c.want || c.want != "" && !strings.Contains(found[0].Hint, c.hint) {
			t.Errorf("%s: got %v, want %q with the hint %q", c.rules, found, c.want, c.hint)
		}
		if c.want == "" {
			continue
		}
		code := strings.TrimSuffix(c.want, "!")
		if checked := summary(lint.Check(compile(""), machine())); strings.Count(checked, code) != 1 {
			t.Errorf("%s: check finds %q, want %s once", c.rules, checked, code)
		}
		if found := lint.DeadDenies(compile(" ; sandwitness:ignore "+code), machine()); found != nil {
			t.Errorf("%s, silenced: got %v", c.rules, found)
		}
	}
}
