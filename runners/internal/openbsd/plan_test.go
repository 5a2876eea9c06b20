package openbsd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A recorder notes each call, and fails the one numbered failAt, from 1.
type recorder struct {
	calls  []string
	failAt int
	err    error
}

func (r *recorder) note(call string) error {
	if r.calls = append(r.calls, call); len(r.calls) == r.failAt {
		return r.err
	}
	return nil
}

func (r *recorder) Unveil(path, letters string) error { return r.note(letters + ":" + path) }
func (r *recorder) LockUnveil() error                 { return r.note("lock") }
func (r *recorder) Promise(p string) error            { return r.note("pledge(" + p + ")") }
func (r *recorder) ExecPromise(p string) error        { return r.note("exec(" + p + ")") }

func lookup(path string) (policy.Vnode, string, error) {
	switch path {
	case "/", "/usr", "/usr/lib", "/usr/li", "/usr/libexec", "/bin", "/w":
		return policy.Directory, "", nil
	case "/usr/libexec/ld.so", "/bin/p":
		return policy.RegularFile, "", nil
	}
	return 0, "", fs.ErrNotExist
}

func compile(t *testing.T, promises, execPromises *string, unveil string) *pledge.Pledge {
	t.Helper()
	spec := pledge.Spec{Promises: promises, ExecPromises: execPromises}
	for rule := range strings.FieldsSeq(unveil) {
		letters, name, _ := strings.Cut(rule, ":")
		spec.Unveil = append(spec.Unveil, pledge.Path{Name: name, Letters: letters})
	}
	p, err := pledge.Compile(spec, pledge.Options{Lookup: lookup, Programs: []string{"/bin/p"}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func expect(t *testing.T, plan *Plan, calls string, warnings int) {
	t.Helper()
	var k recorder
	if err := plan.Apply(&k); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(k.calls, " "); got != calls || len(plan.Warnings) != warnings {
		t.Errorf("got %s with warnings %q\nwant %s with %d", got, plan.Warnings, calls, warnings)
	}
}

func TestWorker(t *testing.T) {
	expect(t, ForWorker(compile(t, nil, nil, ""), nil), "", 0)
	expect(t, ForWorker(compile(t, nil, nil, "r:/w"), nil), "r:/w lock", 0)
	expect(t, ForWorker(compile(t, new("rpath\tstdio"), new(""), "cr:/w :/usr"), nil), "rc:/w :/usr lock exec() pledge(stdio rpath)", 0)
	expect(t, ForWorker(compile(t, new(""), nil, ""), nil), "pledge(stdio)", 1)
	expect(t, ForWorker(compile(t, new("stdio rpath"), nil, ""), []pledge.Promises{pledge.Rpath}), "pledge(stdio rpath)", 1)

	// Nothing is added for the loader, but its lack is named.
	expect(t, ForWorker(compile(t, new("stdio exec"), new("stdio rpath"), ""), nil), "exec(stdio rpath) pledge(stdio exec)", 0)
	expect(t, ForWorker(compile(t, new("stdio exec"), new("stdio"), ""), nil), "exec(stdio) pledge(stdio exec)", 1)
	expect(t, ForWorker(compile(t, nil, new("stdio rpath"), "r:/usr"), nil), "r:/usr lock exec(stdio rpath)", 0)
	expect(t, ForWorker(compile(t, nil, new("stdio rpath"), "r:/usr/lib"), nil), "r:/usr/lib lock exec(stdio rpath)", 1)

	k := recorder{failAt: 1, err: syscall.EPERM}
	if err := Narrow(&k, pledge.Rpath); !errors.Is(err, syscall.EPERM) || k.calls[0] != "pledge(stdio rpath)" {
		t.Errorf("narrowing made %q and gave %v", k.calls, err)
	}
}

func TestApplyStopsAtAnyFailure(t *testing.T) {
	plan := ForWorker(compile(t, new("stdio"), new("stdio"), "r:/w"), nil)
	for call := 1; call <= 4; call++ {
		k := recorder{failAt: call, err: syscall.E2BIG}
		if err := plan.Apply(&k); !errors.Is(err, syscall.E2BIG) || len(k.calls) != call {
			t.Errorf("call %d failed: made %q and gave %v", call, k.calls, err)
		}
	}
}

func TestObserve(t *testing.T) {
	for _, c := range []struct {
		promises     pledge.Promises
		answer       error
		calls        string
		seen, failed bool
	}{
		{pledge.Stdio, syscall.EPERM, "pledge(stdio rpath)", true, false},
		{pledge.Stdio, nil, "pledge(stdio rpath)", false, true},
		{pledge.Stdio, syscall.EINVAL, "pledge(stdio rpath)", false, true},
		{pledge.Stdio | pledge.Error, nil, "", false, false},
		{pledge.Unpledged, nil, "", false, false},
	} {
		k := recorder{failAt: 1, err: c.answer}
		seen, err := (&Plan{Promises: c.promises}).Observe(&k)
		if (seen != nil) != c.seen || seen != nil && !*seen || (err != nil) != c.failed || strings.Join(k.calls, " ") != c.calls {
			t.Errorf("%+v: made %q and gave %v, %v", c, k.calls, seen, err)
		}
	}
}

func TestProgram(t *testing.T) {
	const loader = "r:/usr/libexec/ld.so r:/usr/lib lock "
	for _, c := range []struct {
		name, promises, unveil string
		dynamic                bool
		calls                  string
		warnings               int
	}{
		{"static", "stdio", "", false, "exec(stdio)", 0},
		{"static and unveiled", "stdio", "w:/w", false, "w:/w x:/bin/p lock exec(stdio)", 0},
		{"shell", "stdio rpath exec", "r:/w", false, "r:/w rx:/bin/p " + loader + "exec(stdio rpath exec)", 0},
		{"nothing hidden", "stdio rpath", "", true, "exec(stdio rpath)", 0},
		{"a prefix is no parent", "stdio rpath", "w:/usr/li", true, "w:/usr/li rx:/bin/p " + loader + "exec(stdio rpath)", 0},
		{"covered already", "stdio rpath", "rx:/", true, "rx:/ lock exec(stdio rpath)", 0},
		{"rpath is only lent", "stdio", "rw:/w", true, "w:/w x:/bin/p " + loader + "exec(stdio rpath)", 1},
		{"lent with no unveil", "", "", true, "wxc:/ rwxc:/usr/libexec/ld.so rwxc:/usr/lib lock exec(stdio rpath)", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan, err := ForProgram(compile(t, nil, &c.promises, c.unveil), c.dynamic, lookup)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, plan, c.calls, c.warnings)
		})
	}
	if _, err := ForProgram(compile(t, nil, nil, "r:/w"), false, lookup); err == nil {
		t.Error("accepted an unveil that exec would discard")
	}
}

func TestDynamic(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's static and dynamic programs")
	}
	script := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{testenv.Program(t, "git"): true, testenv.Program(t, "busybox"): false, script: false} {
		if Dynamic(path) != want {
			t.Errorf("Dynamic(%s) is not %v", path, want)
		}
	}
}
