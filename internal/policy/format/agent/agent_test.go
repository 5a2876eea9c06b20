package agent_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

var key = agent.Key{Text: "a key"}

func build(t *testing.T, system string, add func(b *agent.Builder)) *format.Policy {
	t.Helper()
	p := &format.Policy{
		Format: &format.Format{}, Params: map[string]string{"HOME": "/h[o]me", "CWD": "/cwd"},
		Document:    format.Document{Sources: []sbpl.Source{{Name: "settings"}}},
		Environment: format.Environment{OS: system, Lookup: host.Lookup},
	}
	b := agent.New(p)
	add(b)
	if err := b.Finish(); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct{ glob, matches, misses string }{
		{"*.env", "/cwd/.env", "/cwd/a/b.env"},
		{"**/.env", "/cwd/.env", "/other/.env"},
		{"**/.env", "/cwd/a/b/.env/c", "/cwd/a/xenv"},
		{"../x/./a?", "/x/ab", "/x/a/"},
		{"~/k[0-9^]", "/h[o]me/k^", "/home/k1"},
		{"/a/[z-a]", "/a/[z-a]", "/a/z"},
		{"/a/[é]+", "/a/é+", "/a/éé"},
		{"/**/id_*", "/id_rsa", "/aid_rsa"},
	} {
		p := build(t, "linux", func(b *agent.Builder) {
			folder, rest := b.Anchor(c.glob, b.Folder("CWD"))
			b.Allow(key, b.Glob(key, folder, rest, true), agent.Read)
		})
		for name, want := range map[string]policy.Verdict{c.matches: policy.Allow, c.misses: policy.Deny} {
			if got := p.Model.Decide("file-read-data", &policy.Subject{Path: name}).Verdict; got != want {
				t.Errorf("%s on %s: got %s, want %s", c.glob, name, got, want)
			}
		}
	}
}

func TestATreeHasALinkAndItsTarget(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	if err := os.Symlink("real", dir+"/link"); err != nil {
		t.Fatal(err)
	}
	p := build(t, "linux", func(b *agent.Builder) { b.Allow(key, b.Tree(dir+"/link"), agent.Write) })
	for name, want := range map[string]policy.Verdict{"/link": policy.Allow, "/real/a": policy.Allow, "/other": policy.Deny} {
		if got := p.Model.Decide("file-write-unlink", &policy.Subject{Path: dir + name}).Verdict; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestThePrintedProfileDeniesWhatIsUnknown(t *testing.T) {
	for _, system := range []string{"macos", "linux"} {
		p := build(t, system, func(b *agent.Builder) {
			b.AllowDevices()
			b.Allow(key, agent.Below("/a"), agent.Read, agent.Write)
			b.Deny(key, agent.Perhaps("x", "why", agent.Below("/a/deny")), agent.Read)
			b.Allow(key, agent.Perhaps("y", "why", agent.Below("/allow")), agent.Read)
			b.Deny(key, agent.Perhaps("z", "why", nil), agent.Write)
		})
		printed, err := sbpl.Compile(p.AsProfile().Sources, sbpl.Options{OS: system})
		if err != nil || len(printed.Warnings) > 0 {
			t.Fatal(err, printed)
		}
		for _, c := range []struct {
			operation     policy.Operation
			path          string
			model, kernel policy.Verdict
		}{
			{"file-read-data", "/a/b", policy.Allow, policy.Allow},
			{"file-read-data", "/a/deny", policy.Unknown, policy.Deny},
			{"file-read-data", "/allow", policy.Unknown, policy.Deny},
			{"file-write-data", "/a/b", policy.Unknown, policy.Deny},
			{"file-write-data", "/dev/null", policy.Allow, policy.Allow},
		} {
			subject := &policy.Subject{Path: c.path}
			if model, kernel := p.Model.Decide(c.operation, subject).Verdict, printed.Policy.Decide(c.operation, subject).Verdict; model != c.model || kernel != c.kernel {
				t.Errorf("%s: %v: the model says %s and the profile %s", system, c, model, kernel)
			}
		}
	}
}
