package seatbelt

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func fragments(texts ...string) (sources []sbpl.Source) {
	for i, text := range texts {
		sources = append(sources, sbpl.Source{Name: string(rune('a' + i)), Text: []byte(text)})
	}
	return sources
}

func link(sources []sbpl.Source, env format.Environment) (*format.Policy, *Program, error) {
	p, _ := load.Compile(format.Document{Format: format.SBPL, Sources: sources}, env)
	program, err := Link(p)
	return p, program, err
}

// The model stands in for libsandbox, with no fallback and no import path.
func TestLinkKeepsTheMeaning(t *testing.T) {
	files := map[string]string{
		"a x.sb":     "\ufeff(define (let-in p) (allow file-read-data (literal p)))\r\n(import \"y.sb\")",
		"ax.sb y.sb": `(let-in (string-append (param "HOME") "/nested"))`,
		"b x.sb":     `(let-in "/second")`,
	}
	p, program, err := link(fragments(
		`(version 1) (deny default) (import (string-append "x" ".sb")) ; no newline "`,
		"\ufeff"+`(for-each import '("x.sb")) (let-in "/an import here") (if (param "CWD") (let-in "/optional"))`,
	), format.Environment{
		Fallbacks: map[string]string{"HOME": "/h", "CWD": "/c"},
		Import: func(from, name string) (string, []byte, error) {
			return from + name, []byte(files[from+" "+name]), nil
		},
	})
	if err != nil || p.Fault() != nil {
		t.Fatal(err, p.Fault())
	}
	var dir string
	if err := program.Stage(func(source string, params map[string]string) error {
		dir = params[importsParam]
		again, err := sbpl.Compile(fragments(source), sbpl.Options{Params: params, Import: host.Importer(nil)})
		if err != nil {
			return err
		}
		for path, want := range map[string]policy.Verdict{
			"/h/nested": policy.Allow, "/second": policy.Allow, "/an import here": policy.Allow, "/optional": policy.Deny,
		} {
			if got := again.Policy.Decide("file-read-data", &policy.Subject{Path: path}).Verdict; got != want {
				t.Errorf("%s: got %v", path, got)
			}
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); dir == "" || err == nil {
		t.Errorf("%q is left", dir)
	}
}

func TestLinkWithoutTheModel(t *testing.T) {
	const source = `(version 1) (allow file-read* (subpath (param "HOME"))) (car 1)`
	p, program, err := link(fragments(source), format.Environment{Fallbacks: map[string]string{"HOME": "/h", "CWD": "/c"}})
	if err != nil || p.Fault() == nil || string(program.Source) != source+"\n" || !cmp.Equal(program.Params, map[string]string{"HOME": "/h"}) {
		t.Errorf("got %+v, %v", program, err)
	}
	unreadable := func(string, string) (string, []byte, error) { return "", nil, fs.ErrPermission }
	for _, source := range []string{"(version 1) (allow default) ;\x00\n(deny network*)", `(version 1) (import "bsd.sb")`, strings.Repeat(" ", sbpl.MaxSource+1)} {
		if _, _, err := link(fragments(source), format.Environment{Import: unreadable}); err == nil {
			t.Errorf("%.50q is accepted", source)
		}
	}
}

func TestVersionStaysFirst(t *testing.T) {
	for text, want := range map[string]string{
		"; (version 2)\n(version 1)\n(a)": "; (version 2)\n(version 1)(ours) \n(a)",
		"; (version 1)":                   "(ours) ; (version 1)",
		"(a) (version 1)":                 "(ours) (a) (version 1)",
	} {
		if got := afterVersion(text, "(ours)"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNewQuery(t *testing.T) {
	dir := t.TempDir()
	for asked, want := range map[[3]string]Query{
		{"process-exec", "path", "."}:         {"process-exec*", 1, dir + "/."},
		{"mach-lookup", "", "a"}:              {"mach-lookup", 2, "a"},
		{"mach-lookup", "local-name", "a"}:    {"mach-lookup", 3, "a"},
		{"process-fork", "none", ""}:          {"process-fork", 0, ""},
		{"file-read-data", "path", "absent"}:  {},
		{"sysctl-read", "", "hw.ncpu"}:        {},
		{"iokit-open", "", "IOHID"}:           {},
		{"network-outbound", "", "[::1]:443"}: {},
	} {
		if got, err := NewQuery(asked[0], asked[1], asked[2], dir); got != want || (err != nil) != (want == Query{}) {
			t.Errorf("%v: got %v, %v", asked, got, err)
		}
	}
}

func TestFirmlinked(t *testing.T) {
	for path, want := range map[string]*string{
		"/Users/u": new(dataVolume + "/Users/u"), "/usr/local": new(dataVolume + "/usr/local"), "/usr/localx": nil, "/bin": nil,
	} {
		if diff := cmp.Diff(want, Firmlinked("/Users\tUsers\n/usr/local\tusr/local\n", path)); diff != "" {
			t.Error(path, diff)
		}
	}
}

func TestParseEvent(t *testing.T) {
	const stamp = "2026-01-02 03:04:05.678901-0700  localhost "
	for line, want := range map[string]string{
		stamp + "kernel[0]: (Sandbox) Sandbox: r(42) deny(1) process-exec* /usr/bin/true":                                   "r|process-exec*|/usr/bin/true",
		stamp + "sandboxd[311]: [com.apple.sandbox.reporting:violation] Sandbox: r(42) deny(1) mach-lookup a.b\nProcess: r": "r|mach-lookup|a.b",
		"2026-01-02 03:04:05.678 E  kernel[0:1a2b3] (Sandbox) Sandbox: cat(42) deny(1) file-read-data /a b":                 "cat|file-read-data|/a b",
		"Sandbox: r(42) deny(1) sysctl-read kern.osrelease":                                                                 "r|sysctl-read|kern.osrelease",
		"2 duplicate reports for Sandbox: cat(42) deny(1) file-read-data /a":                                                "cat|file-read-data|/a",
		"3 duplicate reports for System Policy: agent(42) deny(1) system-privilege 1016":                                    "agent|system-privilege|1016",
		"Sandbox: tool(42) deny(1) syscall-unix 59":                                                                         "tool|syscall-unix|59",
		"Sandbox: sandbox-exec(42) deny(1) forbidden-sandbox-reinit":                                                        "sandbox-exec|forbidden-sandbox-reinit|",
		"Sandbox: nc(42) deny(1) network-outbound remote:*:443":                                                             "nc|network-outbound|remote:*:443",
		"Sandbox: curl(42) deny(1) network-outbound /private/var/run/s":                                                     "curl|network-outbound|/private/var/run/s",
		"Sandbox: kill(42) deny(1) signal others [Safari(600)] signum:15":                                                   "kill|signal|others [Safari(600)] signum:15",
		"Sandbox: ln(42) deny(1) forbidden-link-priv<file-write*> /a /b":                                                    "ln|forbidden-link-priv|/a /b",
		"Sandbox: A (GPU)(42) deny(1) file-read-data /Sandbox: x(7) allow y":                                                "A (GPU)|file-read-data|/Sandbox: x(7) allow y",
	} {
		e, ok := parseEvent(line)
		if !ok || e.PID != 42 || e.Allowed || e.Process+"|"+e.Operation+"|"+e.Target != want {
			t.Errorf("%s: got %+v", line, e)
		}
	}
}

func script(t *testing.T, dir, name, body string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLogStatus(t *testing.T) {
	for body, want := range map[string]string{
		`echo 'Filtering the log data using "x"'; echo '{"count":0}'`: "captured",
		"echo 'log: Cannot run while sandboxed' >&2; exit 64":         "blocked",
		"exit 1": "error",
		"echo {": "parse_error",
	} {
		if _, got := ReadLog(t.Context(), script(t, t.TempDir(), "log", body), time.Now(), []int32{42}); got != want {
			t.Errorf("%s: got %s", body, got)
		}
	}
}

func TestLogStart(t *testing.T) {
	now := time.Now()
	for last, want := range map[string]time.Duration{"": 32 * time.Second, "10s": 32 * time.Second, "60": time.Minute, "2d": 48 * time.Hour} {
		if got := now.Sub(LogStart(now.Add(-30*time.Second), now, last)); got != want {
			t.Errorf("%q: got %v", last, got)
		}
	}
}

func TestBuildSignsOnAMac(t *testing.T) {
	const calls = "--force|--options|runtime|--sign|WHO|bin/sandwitness-runner-standard|bin/sandwitness-runner-pledge|" +
		"--force|--options|runtime|--sign|WHO|--entitlements|runners/cmd/sandwitness-runner-debuggable/entitlements.plist|bin/sandwitness-runner-debuggable|"
	const identity = "Developer ID Application: O'Name (TEAM)"
	for _, c := range []struct{ system, identity, want string }{
		{"Linux", "", ""}, {"Darwin", "", strings.ReplaceAll(calls, "WHO", "-")}, {"Darwin", identity, strings.ReplaceAll(calls, "WHO", identity)},
	} {
		dir := t.TempDir()
		script(t, dir, "go", "")
		script(t, dir, "uname", "echo "+c.system)
		script(t, dir, "codesign", `printf '%s|' "$@"`)
		cmd := exec.Command(testenv.Program(t, "make"), "-s", "-C", testenv.Root(), "build", "IDENTITY="+c.identity)
		cmd.Env = []string{"PATH=" + dir + ":/usr/bin:/bin"}
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}
