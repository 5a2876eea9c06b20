package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/audit"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/specimens"
)

func TestAuditAdviceClosesEveryWay(t *testing.T) {
	const read, write = "read-by-rename read-by-rename-ancestor", "write-by-rename write-by-rename-ancestor"
	// The odd name looks like a template's marker, in its rule and in the advice.
	const noMarker = "\n; sandwitness:ignore placeholder\n"
	for _, c := range []struct{ name, rules, ways string }{
		{"read", `(deny file-read* (subpath (param "S")))`, read + " reach-by-connect"},
		{"write", `(deny file-write* (subpath (param "S")))`, "write-by-rename-ancestor"},
		{"write data", `(deny file-write-data (literal "/etc/app/conf"))`, write + " write-by-replace"},
		{"regex", `(deny file-read* (regex #"^/srv/[^/]+/keys/.*\.pem$"))`, read + " reach-by-connect"},
		{"unanchored regex", `(deny file-write* (regex #"/\.git/(hooks|config)"))`, "write-by-rename-ancestor"},
		{"alternatives", `(deny file-read-data (regex #"^/a/b$|(^/c|^/d)/e$"))`, read},
		{"one alternative pinned", `(deny file-write* (regex #"^/w/(a|b)/keys(/|$)")) (deny file-write-unlink (path-ancestors "/w/a/keys"))`, "write-by-rename-ancestor"},
		{"one of a class pinned", `(deny file-write* (regex #"^/w/[ab]/keys(/|$)")) (deny file-write-unlink (regex #"^/w(/a)?$"))`, "write-by-rename-ancestor"},
		{"one parent pinned", `(deny file-write* (regex #"/[ab]/keys$")) (deny file-write-unlink (regex #"/a$"))`, "write-by-rename-ancestor"},
		{"one alternative moves along", `(deny file-write* (regex #"/\.env$|^/work/b/keys$"))`, "write-by-rename-ancestor"},
		{"member allowed", `(allow file-write-unlink (subpath "/")) (deny file-read-data (prefix "/a/b"))`, read},
		{"socket", `(deny network-outbound (remote unix-socket (path-literal "/run/d.sock")))`, "connect-by-rename connect-by-rename-ancestor connect-by-hard-link"},
		{"one writable place", `(deny file-write*) (allow file-write* (subpath "/w")) (deny file-read-data (regex #"/\.env$"))`, "read-by-rename"},
		{"carve-out", `(deny file-write*) (allow file-write* (subpath "/t") (require-all (subpath "/w") (require-not (subpath "/w/.git"))))`, "write-by-rename-ancestor"},
		{"carve-out of a pattern", `(deny file-write*) (allow file-write* (subpath "/t") (require-all (subpath "/w") (require-not (regex #"/\.env$"))))`, "write-by-rename-ancestor"},
		{"carve-out alone", `(deny file-read-data) (allow file-read-data (require-not (subpath (param "S"))))`, read},
		{"all but", `(deny file-read-data (require-not (subpath "/w")))`, read},
		{"left to the default", `(deny file-read-data) (allow file-read-data (subpath "/w"))`, read},
		{"left out of a list", `(deny file-write*) (allow file-write* (subpath "/t" "/w/src") (literal "/w"))`, "write-by-rename-ancestor"},
		{"pattern allowed elsewhere", `(deny file-read-data (regex #"/\.env$")) (allow file-read-data (subpath "/t"))`, read},
		{"odd name", `(deny file-read-data (literal "/a \"b\"/${HOME}"))`, read},
	} {
		t.Run(c.name, func(t *testing.T) {
			profile := "(version 1) (allow default)" + noMarker + c.rules + "\n"
			first := auditOf(t, profile)
			var ways []string
			for _, finding := range first.Data.Findings {
				ways = append(ways, finding.Goal+"-by-"+finding.Way)
			}
			if !slices.Equal(ways, strings.Fields(c.ways)) || first.Result.ExitCode != 1 {
				t.Fatalf("found %v, want %s; result %+v; not tried %+v", ways, c.ways, first.Result, first.Data.NotTried)
			}
			second := auditOf(t, profile+noMarker+strings.Join(first.Data.Advice, noMarker))
			if !second.Result.OK || len(second.Data.Held) < len(ways)+len(first.Data.Held) {
				t.Errorf("after %q: %+v, with %d held and the advice %q", first.Data.Advice, second.Result, len(second.Data.Held), second.Data.Advice)
			}
		})
	}
}

// Codex adds rules like these to its base when it starts a command.
func TestAuditTriesWaysOnRealProfiles(t *testing.T) {
	const workspace = `(allow file-read*)
		(allow file-write* (require-all (subpath "/home/me/w") (require-not (subpath "/home/me/w/.git"))) (subpath "/tmp"))`
	base, err := os.ReadFile(filepath.Join(testenv.Corpus(t), "sbpl", "codex", "seatbelt_base_policy.sbpl"))
	if err != nil {
		t.Fatal(err)
	}
	if alone := auditOf(t, string(base)); !alone.Result.OK || len(alone.Data.Held) == 0 {
		t.Errorf("the base alone: %+v, with %d held", alone.Result, len(alone.Data.Held))
	}
	open := auditOf(t, string(base)+workspace).Data
	if len(open.Findings) != 1 || open.Findings[0].Way != "rename-ancestor" || open.Findings[0].Steps[1].Target != "/home/me/w" {
		t.Fatalf("got %+v, want the rename of the workspace", open.Findings)
	}
	if closed := auditOf(t, string(base)+workspace+strings.Join(open.Advice, "\n")); !closed.Result.OK {
		t.Errorf("after %q: %+v", open.Advice, closed.Result)
	}
}

// A path can match any set of these regexes, so there are 2^26 such sets.
func TestAuditIsCompleteWithOverlappingRegexes(t *testing.T) {
	profile := "(version 1) (deny default) (allow file-read*)"
	for letter := 'a'; letter <= 'z'; letter++ {
		profile += fmt.Sprintf(`(allow file-write* (regex #"^/home/[^.]+/app-%c/"))`, letter)
	}
	if shut := auditOf(t, profile); !shut.Result.OK || !shut.Data.Exhaustive {
		t.Errorf("got %+v, with the advice %q", shut.Result, shut.Data.Advice)
	}
	open := auditOf(t, profile+`(deny file-write* (subpath "/home/me/app-q/w/.git"))`).Data
	if len(open.Findings) != 1 || open.Findings[0].Way != "rename-ancestor" || !open.Exhaustive {
		t.Errorf("got %d findings with the advice %q, and exhaustive is %t", len(open.Findings), open.Advice, open.Exhaustive)
	}
}

func auditOf(t *testing.T, profile string, flags ...string) (result envelope.Envelope[audit.Report]) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "p.sb"), []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t), "sandwitness"), "audit", "--format", "json", "-D", "S=/home/me/secret", "p.sb")
	command.Args = append(command.Args, flags...)
	command.Dir, command.Env = dir, append(os.Environ(), "HOME="+dir)
	output, status := command.Output()
	if err := json.Unmarshal(output, &result); err != nil {
		t.Fatalf("%v: %v: %s", status, err, output)
	}
	return result
}

// The classes of path are merged for a profile as large as this, which must hide no way round.
func TestAuditFindsAHoleBesideABuiltInProfile(t *testing.T) {
	for _, hole := range []struct{ rule, way string }{
		{`(deny file-read* (subpath "/home/me/w/sub/key"))`, "rename"},
		{`(deny file-read* file-write* (regex #"/(key|sub/token)$"))`, "rename-ancestor"},
		{`(allow file-write* (regex #"^/tmp/[^/]+/deep/\.env$"))`, "rename"},
	} {
		got := auditOf(t, `(version 1) (import "builtin:agent")`+hole.rule, "-D", "HOME=/home/me", "-D", "CWD=/home/me/w", "-D", "TMPDIR=/tmp").Data
		if !got.Exhaustive || !slices.ContainsFunc(got.Findings, func(f audit.Finding) bool { return f.Way == hole.way }) {
			t.Errorf("%s: got %d findings, none by %s, and exhaustive is %t", hole.rule, len(got.Findings), hole.way, got.Exhaustive)
		}
	}
}

func TestAuditPassesTheBuiltInProfiles(t *testing.T) {
	files, err := fs.Glob(specimens.Apps(), "*.sb")
	if err != nil || len(files) == 0 {
		t.Fatalf("no profiles: %v", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(file, ".sb")
		profile := `(version 1) (import "builtin:` + name + `")`
		if got := auditOf(t, profile, "-D", "HOME=/home/me", "-D", "CWD=/home/me/w", "-D", "TMPDIR=/tmp"); !got.Result.OK {
			t.Errorf("%s: %+v, with the advice %q", name, got.Result, got.Data.Advice)
		}
	}
}
