package srtformat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// srt returns valid settings. A key that is given replaces the required empty list.
func srt(filesystem, network, top string) string {
	section := func(given string, required ...string) string {
		for _, key := range required {
			if !strings.Contains(given, `"`+key+`"`) {
				given += `,"` + key + `":[]`
			}
		}
		return "{" + strings.TrimPrefix(given, ",") + "}"
	}
	return strings.TrimSuffix(`{"filesystem":`+section(filesystem, "denyRead", "allowWrite", "denyWrite")+
		`,"network":`+section(network, "allowedDomains", "deniedDomains")+","+top, ",") + "}"
}

// claude returns settings that have the sandbox on and its escapes shut.
func claude(sandbox, permissions string) string {
	return strings.TrimSuffix(`{"sandbox":{"enabled":true,"allowUnsandboxedCommands":false,"failIfUnavailable":true,`+sandbox, ",") +
		`},"permissions":{` + permissions + `}}`
}

// lookup is a machine on which everything exists but /w/absent, and /w/link leads to /target.
func lookup(name string) (policy.Vnode, string, error) {
	switch {
	case name == "/w/link":
		return policy.Symlink, "/target", nil
	case strings.ContainsAny(name, "*[$~") || name == "/w/absent" || name == "/w/etc":
		return 0, "", nil
	}
	return policy.Directory, "", nil
}

func compile(system, text string, params ...string) (*format.Policy, error) {
	document, err := load.Parse(sbpl.Source{Name: "s.json", Text: []byte(text)})
	if err != nil {
		return nil, err
	}
	env := format.Environment{OS: system, Lookup: lookup, Dir: "/w", Fallbacks: map[string]string{"CWD": "/w", "HOME": "/h"}, Params: map[string]string{}}
	for _, param := range params {
		name, value, _ := strings.Cut(param, "=")
		env.Params[name] = value
	}
	return load.Compile(document, env)
}

func mustCompile(t *testing.T, system, text string, params ...string) *format.Policy {
	t.Helper()
	p, err := compile(system, text, params...)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return p
}

func TestAnswers(t *testing.T) {
	operations := map[string]string{"read": "file-read-data", "write": "file-write-data", "move": "file-write-unlink", "connect": "network-outbound", "bind": "network-bind"}
	for _, c := range []struct{ settings, param, answers string }{
		{srt("", "", ""), "", "allow read /etc/x; deny write /w/a; allow write /h/.npm/_logs/a; deny connect 192.0.2.1:443; deny connect /s; deny bind 127.0.0.1:80"},
		{srt(`"denyRead":["~","a/b/c","**/.env"],"allowRead":["~/p","a","x/.env/y"]`, "", ""), "",
			"deny read /h/x; allow read /h/p/x; deny read /w/a/b/c; deny read /w/a/.env; allow read /w/x/.env/y; allow read /h/p/.env; deny write /h/.npm/_logs/a"},
		{srt(`"allowWrite":[".","a/b","/o/*.log"],"denyWrite":["a","*.lock",{"path":"s*","literal":true}],"allowGitConfig":true`, "", ""), "",
			"allow write /w/x; deny write /w/a/b/c; deny write /w/x.lock; allow write /w/sx; allow write /o/a.log; deny write /o/a.txt; " +
				"allow write /w/.git/config; deny write /w/d/.git/hooks/x; deny move /w/.git"},
		{srt(`"denyRead":["link"],"allowWrite":["link/out"]`, "", ""), "", "deny read /target/x; deny write /target/out/x"},
		{srt(`"default":"allow","denyWrite":["/etc"]`, "", ""), "", "allow write /w/.bashrc; deny write /etc/x"},
		{srt(`"disabled":true`, "", ""), "", "allow write /etc/x; deny connect 192.0.2.1:443"},
		{srt("", `"allowedDomains":["a.org"],"allowLocalPorts":[80],"allowUnixSockets":["/s"]`, ""), "",
			"allow connect a.org:443; deny connect x.a.org:443; deny connect 192.0.2.1:443; allow connect 127.0.0.1:80; allow connect /s; deny connect /t"},
		{srt("", `"allowedDomains":["*.A.org:443","[2001:db8::1]"],"deniedDomains":["x.a.org","*:22"]`, ""), "",
			"allow connect y.a.org:443; deny connect y.a.org:80; deny connect a.org:443; deny connect x.a.org:443; allow connect [2001:db8::1]:80; deny connect [2001:db8::1]:22"},
		{srt("", `"allowedDomains":["a.org"],"httpProxyPort":8080`, ""), "", "unknown connect a.org:443"},
		{srt("", `"allowedDomains":["a.org"],"deniedDomains":["bücher.org"]`, ""), "", "unknown connect a.org:443"},
		{claude(`"network":{"allowedDomains":["*.a.org"]}`, `"allow":["WebFetch(domain:b.org)"],"deny":["WebFetch(domain:x.a.org)"]`), "",
			"allow connect y.a.org:443; allow connect b.org:443; deny connect x.a.org:443; deny connect c.org:443"},
		{srt("", `"httpProxyPort":8080`, ""), "", "unknown connect 192.0.2.1:443"},
		{srt(`"allowRead":["/k"]`, `"tlsTerminate":{}`, `"credentials":{"files":[{"path":"/k","mode":"deny"},{"path":"/m","mode":"mask"}]}`), "",
			"deny read /k; unknown read /m; allow read /n"},

		{claude("", ""), "", "allow write /w/a; deny write /h/a; deny write /w/.claude/settings.local.json; deny write /w/HEAD; deny connect 192.0.2.1:443"},
		{claude("", `"deny":["Read(/a)","Read(//b)","Read(~/c/**)","Read(./d)","Read(e)","Edit(/f/**)","Write(/g)"],"allow":["Edit(//o/**)"],"additionalDirectories":["../p"]`), "",
			"deny read /w/a; allow read /a; deny read /b; deny read /h/c/x; deny read /w/d; allow read /w/x/d; deny read /w/e; unknown read /w/x/e; " +
				"deny write /w/f/x; allow write /w/g; allow write /o/x; allow write /p/x"},
		{claude(`"filesystem":{"denyRead":["/a/","//b","c"],"disabled":true}`, ""), "", "deny read /a/x; deny read /b; deny read /w/c; deny write /etc/x"},
		{claude(`"filesystem":{"denyRead":["c"]}`, `"deny":["Read(/a)"]`), "SCOPE=user", "deny read /h/.claude/c; allow read /w/c; deny read /h/.claude/a"},
		{claude(`"filesystem":{"disabled":true}`, ""), "SCOPE=user", "allow write /etc/x"},
		{claude(`"filesystem":{"allowWrite":["~"]}`, ""), "", "allow write /h/a; deny write /h/.claude/settings.json; deny write /h/.claude.json; unknown write /h/.claude/x"},
		{claude("", `"allow":["WebFetch(domain:a.org)"]`), "", "allow connect a.org:443; deny connect 192.0.2.1:443"},
		{claude("", `"blockReadsOutsideWorkingDirectories":true`), "", "unknown read /h/a; allow read /w/a; allow read /usr/a"},
		{`{"sandbox":{"filesystem":{"denyRead":["/a"]}}}`, "", "allow read /a; allow write /etc/x; allow connect 192.0.2.1:443"},
	} {
		for _, system := range []string{"linux", "macos"} {
			p := mustCompile(t, system, c.settings, strings.Fields(c.param)...)
			printed, err := sbpl.Compile(p.AsProfile().Sources, sbpl.Options{OS: system})
			if err != nil || len(printed.Warnings) > 0 {
				t.Fatalf("%s as a profile: %v %v", c.settings, err, printed)
			}
			for question := range strings.SplitSeq(c.answers, "; ") {
				words := strings.Fields(question)
				answer, err := p.Ask(policy.Question{Operation: operations[words[1]], Target: words[2]})
				if err != nil || answer.Verdict.String() != words[0] {
					t.Errorf("%s on %s: want %s, got %+v, %v", c.settings, system, question, answer, err)
					continue
				}
				if enforced := printed.Policy.Decide(answer.Operation, &answer.Subject).Verdict; (enforced == policy.Allow) != (words[0] == "allow") {
					t.Errorf("%s on %s: %s, but its profile says %s", c.settings, system, question, enforced)
				}
			}
		}
	}
}

func TestFindings(t *testing.T) {
	for _, c := range []struct{ settings, want string }{
		{srt(`"denyRead":["~/.ssh"],"allowWrite":[".","out/**"]`, "", ""), ""},
		{claude(`"filesystem":{"denyRead":["~/.ssh"]}`, `"deny":["Read(~/.ssh/**)","Edit(./a)","Write(./a)","Bash(rm *)"]`), ""},
		{srt(`"denyWrite":["*.lock"]`, "", ""), "dead:skipped_glob"},
		{srt(`"allowWrite":["*.log"]`, "", ""), "skipped_glob"},
		{srt(`"denyRead":["/**/x"]`, "", ""), "dead:skipped_glob"},
		{srt(`"denyRead":["**/.env"]`, "", ""), "glob_under_cwd only_at_launch"},
		{srt(`"allowWrite":["~"]`, "", ""), "writable_home"},
		{srt(`"allowWrite":["a/b"],"denyWrite":["a"]`, "", ""), "shadowed_rule"},
		{srt(`"allowWrite":["/a/b"],"denyRead":["/a"]`, "", ""), "write_reopens_read"},
		{srt(`"allowWrite":["link"]`, "", ""), "symlinked_path"},
		{srt(`"denyRead":["/a"],"allowRead":["/a/"]`, "", ""), "dead:overridden_deny"},
		{srt(`"denyRead":["/"]`, "", ""), "hidden_cwd"},
		{srt(`"denyRead":["$HOME/.ssh"]`, "", ""), "refused:placeholder"},
		{srt(`"denyRaed":["/a"]`, "", ""), "refused:unknown_key"},
		{srt("", "", `"denyRead":["/a"]`), "refused:unknown_key"},
		{srt(`"denyRead":["/a"],"denyRead":[]`, "", ""), "refused:repeated_key"},
		{srt(`"denyRead":["/a"],"disabled":true`, "", ""), "refused:not_confined"},
		{srt("", "", `"note":"x"`), "unknown_key"},
		{srt("", `"allowUnixSockets":["/run/docker.sock"]`, ""), "escape ignored_key"},
		{srt("", `"allowLocalBinding":true`, ""), "ignored_key"},
		{srt("", `"allowedDomains":["localhost:80"]`, ""), "localhost_listed"},
		{srt("", "", `"enableWeakerNestedSandbox":true`), "unmodelled_key"},
		{`{"sandbox":{}}`, "refused:not_confined"},
		{`{"permissions":{}}`, "refused:not_confined"},
		{`{"sandbox":{"enabled":true},"voiceEnabled":true}`, "escape escape"},
		{claude(`"excludedCommands":["git"]`, ""), "escape"},
		{claude(`"denyRead":["/a"]`, ""), "refused:unknown_key"},
		{claude(`"filesystem":{"denyRead":["/a/"]}`, ""), "read_tool trailing_slash"},
		{claude(`"filesystem":{"disabled":true}`, ""), "ignored_key"},
		{claude("", `"deny":["Read(/etc/x)"]`), "dead:relative_path"},
		{claude("", `"deny":["Write(./a)"]`), "dead:ignored_rule"},
		{claude("", `"deny":["Read(./a"],"allow":[1]`), "dead:ignored_rule ignored_rule"},
	} {
		p := mustCompile(t, "linux", c.settings)
		var got []string
		for _, finding := range p.Lint() {
			code := finding.Code
			if slices.Contains(p.DeadDenies(), finding) {
				code = map[bool]string{true: "refused:", false: "dead:"}[p.Refusal(p.DeadDenies()) != nil] + code
			}
			got = append(got, code)
		}
		if slices.Sort(got); strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.settings, got, c.want)
		}
	}
	if got := mustCompile(t, "macos", srt(`"denyWrite":["*.lock"]`, `"allowLocalBinding":true`, "")).Lint(); len(got) > 0 {
		t.Errorf("Linux's traps are reported for macOS: %v", got)
	}
	if got := mustCompile(t, "linux", claude(`"filesystem":{"allowWrite":["."]}`, ""), "SCOPE=user").Lint(); len(got) != 1 || got[0].Code != "relative_path" {
		t.Errorf("a relative path in the user's settings gives %v", got)
	}
}

// Each pair is a tighter policy and a looser. Only the change to the tighter may pass as no new access.
func TestDiffSeesEveryLoosening(t *testing.T) {
	top := func(key string) string { return strings.TrimSuffix(claude("", ""), "}") + "," + key + "}" }
	for _, pair := range [][2]string{
		{srt("", "", ""), srt("", `"allowedDomains":["a.org"]`, "")},
		{srt("", `"allowedDomains":["a.org"]`, ""), srt("", `"allowedDomains":["a.org","b.org"]`, "")},
		{srt("", `"allowedDomains":["*.a.org"],"deniedDomains":["x.a.org"]`, ""), srt("", `"allowedDomains":["*.a.org"]`, "")},
		{srt("", `"allowedDomains":["a.org"]`, ""), srt("", `"allowedDomains":["a.org","localhost"]`, "")},
		{srt("", `"allowLocalPorts":[80]`, ""), srt("", `"allowLocalPorts":[80],"allowedDomains":["a.org"]`, "")},
		{srt("", `"allowedDomains":["a.org"],"deniedDomains":["10.0.0.1"]`, ""), srt("", `"allowedDomains":["a.org"]`, "")},
		{srt("", `"deniedResolvedAddresses":["10.0.0.0/8"]`, ""), srt("", "", "")},
		{srt("", "", ""), srt("", "", `"enableWeakerNestedSandbox":true`)},
		{srt("", "", ""), srt("", "", `"allowAppleEvents":true`)},
		{srt("", "", `"credentials":{"envVars":[{"name":"A","mode":"deny"}]}`), srt("", "", "")},
		{claude("", ""), claude(`"excludedCommands":["git"]`, "")},
		{claude("", ""), `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`},
		{claude("", ""), `{"sandbox":{"enabled":true,"allowUnsandboxedCommands":false}}`},
		{claude("", ""), claude("", `"allow":["Bash(curl *)"]`)},
		{claude("", `"deny":["Read(./a)"]`), claude("", "")},
		{claude(`"filesystem":{"denyRead":["a"]}`, `"deny":["Read(./a)"]`), claude(`"filesystem":{"denyRead":["a"]}`, "")},
		{`{"permissions":{"deny":["Read(./a)"]}}`, `{"permissions":{}}`},
		{`{"sandbox":{"enabled":true},"permissions":{"deny":["Read(./a)"]}}`, `{"permissions":{"deny":["Read(./a)"]}}`},
	} {
		if passes(t, pair[0], pair[1]) || !passes(t, pair[1], pair[0]) {
			t.Errorf("%s is not seen as tighter than %s", pair[0], pair[1])
		}
	}
	for _, pair := range [][2]string{
		{claude("", ""), top(`"hooks":{"Stop":[]}`)},
		{claude("", ""), claude(`"aNewerKey":true`, "")},
		{srt("", "", ""), srt("", "", `"bwrapPath":"/bin/env"`)},
		{srt(`"allowWrite":["."]`, "", ""), claude("", "")},
	} {
		if passes(t, pair[0], pair[1]) || passes(t, pair[1], pair[0]) {
			t.Errorf("a change between %s and %s passes", pair[0], pair[1])
		}
	}
	if !passes(t, claude("", ""), top(`"model":"x"`)) {
		t.Error("choosing a model counts as new access")
	}
}

func passes(t *testing.T, before, after string) bool {
	t.Helper()
	found := mustCompile(t, "linux", before).Compare(mustCompile(t, "linux", after), review.NewComparer())
	return len(found.Doubts) == 0 && !slices.ContainsFunc(found.Changes, review.Change.Widens)
}

func TestAProofNamesOnlyTheEscapes(t *testing.T) {
	p := mustCompile(t, "linux", claude(`"excludedCommands":["git"]`, `"allow":["Bash(ls)"],"defaultMode":"plan"`))
	got := p.Prove(review.Claim{Operation: "file-write*", Under: []string{"/etc"}})
	if got.Verdict != policy.Unknown || !strings.HasSuffix(got.Why, `can leave by sandbox.excludedCommands: "git"`) {
		t.Errorf("got %s: %s", got.Verdict, got.Why)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(srt(`"denyRead":["~/[a-z]*/**",{"path":"x","literal":true}],"allowWrite":["."]`, `"allowedDomains":["[::1]:80"]`, `"credentials":{"files":[{"path":"a","mode":"deny"}]}`))
	f.Add(claude(`"filesystem":{"allowRead":[""]}`, `"deny":["Read(*.pem)","Edit(//a/**)",null]`))
	f.Add(`{/* */ "sandbox": '\`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := compile("linux", text)
		if err != nil || p.Settings == nil {
			return
		}
		p.Lint()
		if _, err := sbpl.Compile(p.AsProfile().Sources, sbpl.Options{}); err != nil {
			t.Errorf("its profile does not compile: %v", err)
		}
	})
}
