package sbpl_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func source(text string) []sbpl.Source { return []sbpl.Source{{Name: "p.sb", Text: []byte(text)}} }

func compile(t *testing.T, text string, options sbpl.Options) *sbpl.Profile {
	t.Helper()
	profile, err := sbpl.Compile(source(text), options)
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func refusal(t *testing.T, sources []sbpl.Source, options sbpl.Options) *sbpl.Error {
	t.Helper()
	_, err := sbpl.Compile(sources, options)
	var refused *sbpl.Error
	if !errors.As(err, &refused) {
		t.Fatalf("got %v, want a refusal", err)
	}
	return refused
}

func files(texts map[string]string) sbpl.Options {
	return sbpl.Options{OS: "linux", Import: func(_, name string) (string, []byte, error) {
		text, ok := texts[name]
		if !ok {
			return "", nil, fs.ErrNotExist
		}
		return name, []byte(text), nil
	}}
}

func TestRulesKeepTheirPlace(t *testing.T) {
	profile, err := sbpl.Compile([]sbpl.Source{
		{Name: "a.sb", Text: []byte("(version 1)\n(define (grant p)\n  (allow file-read* ; why\n    (subpath p \"a;  b\")\n  ))\n(define-macro (ban op) `(deny ,op))")},
		{Name: "b.sb", Text: []byte("(grant \"/a\")\n (ban signal)\n(deny signal (with errno EACCES) (with send-signal 30) (with message \"m\") (with no-log))")},
	}, sbpl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	rules := profile.Policy.Rules()
	for i, want := range []string{`a.sb 3:3-5 (allow file-read* (subpath p "a;  b"))`, "b.sb 2:2-2 (ban signal)"} {
		r := rules[i]
		if got := fmt.Sprintf("%s %d:%d-%d %s", r.Pos.File, r.Pos.Line, r.Pos.Column, r.EndLine, r.Text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if want := (policy.Modifiers{Errno: "EACCES", Signal: "SIGUSR1", Message: "m", NoLog: true}); rules[2].Modifiers != want {
		t.Errorf("got %+v, want %+v", rules[2].Modifiers, want)
	}
	long := compile(t, "(version 1)(allow file* (literal \"\x1b\n\""+strings.Repeat(` "/é"`, 500)+"))", sbpl.Options{})
	if text := long.Policy.Rules()[0].Text; len(text) > 300 || strings.ContainsAny(text, "\x1b\n") || !strings.HasSuffix(text, "...") {
		t.Errorf("the text is not one short, plain line: %q", text)
	}
}

func TestEncodingsAgree(t *testing.T) {
	const clean = "(version 1) ; é\n(allow file-read*\n  (literal \"/é/日本\"))\n"
	want := compile(t, clean, sbpl.Options{}).Policy.Rules()
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	variants := []string{windows, "\ufeff" + clean}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		variants = append(variants, text)
	}
	for _, text := range variants {
		if got := compile(t, text, sbpl.Options{}).Policy.Rules(); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, want %+v", text, got[0], want[0])
		}
	}
}

func TestParams(t *testing.T) {
	options := sbpl.Options{
		Params:    map[string]string{"GIVEN": "/given", "SPARE": "x"},
		Fallbacks: map[string]string{"HOME": "/home", "CWD": "/cwd", "TMPDIR": "/tmp"},
		Implicit:  map[string]string{"WORK": "/work"},
	}
	profile := compile(t, `(version 1)
		(if (param "HOME") (allow signal))
		(if (param "CWD") (allow process-fork))
		(allow file* (subpath (param "GIVEN") (param "WORK") (string-append (param "HOME") "/x")))`, options)
	if want := map[string]string{"GIVEN": "/given", "SPARE": "x", "HOME": "/home", "WORK": "/work"}; !maps.Equal(profile.Params, want) {
		t.Errorf("in effect: %v, want %v", profile.Params, want)
	}
	if got := fmt.Sprint(profile.ParamsUnused, profile.ParamsOptional); got != "[SPARE] [CWD]" {
		t.Errorf("unused and optional: %s", got)
	}
	if decide(t, profile, "signal", "none", "").Verdict != policy.Allow {
		t.Error("a fallback that is in effect was not seen from the start")
	}
	if decide(t, profile, "process-fork", "none", "").Verdict != policy.Deny {
		t.Error("a fallback changed a profile that only tests for it")
	}

	err := refusal(t, source(`(version 1)
		(when (param "OPTIONAL") (allow file* (subpath (param "UNREACHED"))))
		(allow network* (remote tcp (string-append "*:" (param "B")) (param "C")))
		(if (> (string->number (param "D")) 1) (allow signal))
		(allow file* (subpath (param "A") (param "HOME")))`), options)
	if err.Code != diag.MissingParams || !slices.Equal(err.ParamsMissing, []string{"A", "B", "C", "D"}) || err.Pos.Line != 3 {
		t.Errorf("got %s %v: %v", err.Code, err.ParamsMissing, err)
	}
}

func TestImports(t *testing.T) {
	options := files(map[string]string{"/dir/lib.sb": `(import "/usr/share/sandbox/bsd.sb") (define top "/top")`})
	options.Params = map[string]string{"IMPORT_DIR": "/dir"}
	profile := compile(t, `(version 1) (import (string-append "lib" ".sb")) (allow file* (subpath top))`, options)
	var got []string
	for _, i := range profile.Imports {
		got = append(got, i.File)
		if i.StandIn != sbpl.IsStandIn(i.File) || len(i.Text) == 0 {
			t.Errorf("bad import %+v", i)
		}
	}
	if want := []string{"/dir/lib.sb", "stand-in:bsd.sb", "stand-in:system.sb"}; !slices.Equal(got, want) || len(profile.ParamsUnused) > 0 {
		t.Errorf("imports %v, want %v; unused %v", got, want, profile.ParamsUnused)
	}

	real := compile(t, `(version 1) (import "system.sb")`, files(map[string]string{"system.sb": ""}))
	if len(real.Policy.Rules()) > 0 {
		t.Error("a stand-in hid a real file")
	}
	unreadable := sbpl.Options{OS: "linux", Import: func(_, _ string) (string, []byte, error) { return "", nil, fs.ErrPermission }}
	if err := refusal(t, source(`(version 1) (import "system.sb")`), unreadable); !strings.Contains(err.Message, "permission denied") {
		t.Error(err)
	}
	cycle := refusal(t, source(`(version 1) (import "a")`), files(map[string]string{"a": `(import "b")`, "b": `(import "a")`}))
	if cycle.Message != "import cycle: a imports b imports a" || cycle.Pos.File != "b" || len(cycle.Imports) != 3 {
		t.Errorf("%v, with %v", cycle, cycle.Imports)
	}
}

func TestStandIns(t *testing.T) {
	for _, system := range []string{"linux", "macos", "openbsd"} {
		for _, name := range []string{"system.sb", "bsd.sb", "/System/Library/Sandbox/Profiles/dyld-support.sb"} {
			profile := compile(t, `(version 1) (import "`+name+`") (system-network)`, sbpl.Options{OS: system})
			library := decide(t, profile, "file-read-data", "path", "/usr/lib/libc.so").Verdict
			secret := decide(t, profile, "file-read-data", "path", "/home/a/.ssh/id").Verdict
			write := decide(t, profile, "file-write-data", "path", "/usr/lib/libc.so").Verdict
			if library != policy.Allow || secret != policy.Deny || write != policy.Deny || len(profile.Warnings) > 0 {
				t.Errorf("%s on %s: library %v, secret %v, write %v, %v", name, system, library, secret, write, profile.Warnings)
			}
		}
	}
}

func TestEveryNeedIsAnOperation(t *testing.T) {
	compiled := compile(t, "(version 1)", sbpl.Options{}).Policy
	for action := range policy.ActionCount {
		free := action == policy.Reopen || action == policy.MapExec || action == policy.OpenSocket
		if free != (len(compiled.Needs(action)) == 0) {
			t.Errorf("action %d needs %v", action, compiled.Needs(action))
		}
		for _, op := range compiled.Needs(action) {
			if known, _ := sbpl.Operation(string(op)); known != op {
				t.Errorf("action %d needs the unknown %s", action, op)
			}
		}
	}
}

func TestExcerpt(t *testing.T) {
	err := refusal(t, source("(version 1)\n\t(deny file* (literal \"é\" “/x”))\n"), sbpl.Options{})
	if want := " (deny file* (literal \"é\" “/x”))\n                          ^"; err.Excerpt != want {
		t.Errorf("got\n%s\nwant\n%s", err.Excerpt, want)
	}
}
