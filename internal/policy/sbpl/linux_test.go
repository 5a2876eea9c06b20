package sbpl_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func modelFor(t *testing.T, system, rules string) *policy.Policy {
	t.Helper()
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "test.sb", Text: []byte("(version 1)" + rules)}}, sbpl.Options{OS: system})
	if err != nil {
		t.Fatal(err)
	}
	return profile.Policy
}

// With no file rules, Linux must decide an object's file as macOS decides its name.
func TestSharedMemoryIsDecidedAsOnAMac(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		rules := pick("(allow default)", "(deny default)")
		for range 4 {
			rules += "(" + pick("allow ", "deny ") +
				pick("ipc*", "ipc-posix-shm", "ipc-posix-sem", "ipc-posix-shm-write*", "ipc-posix-shm-read-data", "ipc-posix-sem-create") +
				pick("", `(ipc-posix-name "/a")`, `(ipc-posix-name-prefix "/a")`, `(ipc-posix-name-regex #"^/(a|b)$")`, `(literal "/dev/shm/a")`,
					`(ipc-posix-name-regex #"m|b$")`, `(ipc-posix-name-regex #"^/?[^/]b")`, `(require-not (ipc-posix-name "/b"))`) + ")"
		}
		linux, mac := modelFor(t, "linux", rules), modelFor(t, "macos", rules)
		for operation, action := range map[policy.Operation]policy.Action{
			"ipc-posix-shm-read-data": policy.Read, "ipc-posix-shm-write-data": policy.Write, "ipc-posix-shm-write-create": policy.Create,
			"ipc-posix-shm-write-unlink": policy.Remove, "ipc-posix-sem-open": policy.Write, "ipc-posix-sem-create": policy.LinkTo,
		} {
			start := "/dev/shm/"
			if strings.Contains(string(operation), "sem") {
				start += "sem."
			}
			for _, name := range []string{"a", "ab", "cb", "c"} {
				want := mac.Decide(operation, &policy.Subject{NameKind: "ipc-posix-name", Name: "/" + name}).Verdict
				if got := linux.Judge(action, &policy.Subject{Path: start + name, Vnode: policy.RegularFile}).Verdict; got != want {
					t.Fatalf("%s of %s is %s, want %s, under %s", operation, name, got, want, rules)
				}
			}
		}
	}
}

func TestExplainNamesTheRuleForOwnThings(t *testing.T) {
	model := modelFor(t, "linux", `(deny default)(allow ipc-posix-shm (extension "sandwitness.own"))`)
	got := model.Explain("file-read-data", &policy.Subject{Path: "/dev/shm/a", Vnode: policy.RegularFile})
	if got.Verdict != policy.Deny || len(got.Beaten) != 1 || got.Beaten[0].Rule.Operation != "ipc-posix-shm*" {
		t.Errorf("got %+v", got)
	}
}

func TestLinuxMeanings(t *testing.T) {
	terminal := policy.Subject{Path: "/dev/pts/12", Vnode: policy.TTY}
	memory := policy.Subject{Path: "/dev/shm/a", Vnode: policy.RegularFile, Own: true}
	for _, c := range []struct {
		rules   string
		subject policy.Subject
		linux   policy.Verdict
	}{
		{`(allow file-read* (literal "/dev/ttys012"))`, terminal, policy.Allow},
		{`(allow file-read* (literal "/dev/ttys001" "/dev/tty"))`, terminal, policy.Deny},
		{`(allow file-read* (prefix "/dev/ttys"))`, terminal, policy.Allow},
		{`(allow file-read* (extension "other" "sandwitness.own"))`, memory, policy.Allow},
		{`(allow file-read* (extension "com.apple.sandbox.pty"))`, memory, policy.Deny},
		{`(if (defined? 'sandwitness-linux) (allow file-read*))`, memory, policy.Allow},
		{`(allow ipc*)`, policy.Subject{Path: "/dev/shm/folder", Vnode: policy.Directory}, policy.Deny},
		{`(allow ipc*)`, policy.Subject{Path: "/dev/shm/folder/a", Vnode: policy.RegularFile}, policy.Deny},
		{`(allow ipc* (ipc-posix-name-regex #"^/a|^/b"))`, memory, policy.Unknown},
	} {
		for system, want := range map[string]policy.Verdict{"linux": c.linux, "macos": policy.Deny} {
			if got := modelFor(t, system, "(deny default)"+c.rules).Judge(policy.Read, &c.subject).Verdict; got != want {
				t.Errorf("%s on %s: reading %s is %s, want %s", c.rules, system, c.subject.Path, got, want)
			}
		}
	}
}
