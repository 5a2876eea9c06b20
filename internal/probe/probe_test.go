package probe

import (
	"slices"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
)

func TestEntriesAreComplete(t *testing.T) {
	for p := range All() {
		for _, name := range p.Names() {
			if Find(name) != p {
				t.Errorf("two probes are called %s", name)
			}
		}
		if p.Kind == "" || p.Summary == "" {
			t.Errorf("%s needs a kind and a summary", p.Action)
		}
		if (p.Operation == "") != (p.Filter == "") {
			t.Errorf("%s has only one of an operation and a filter", p.Action)
		}
	}
}

// A question by a probe's name must ask nothing that the attempt itself does not need.
func TestAttemptsNeedWhatTheyAsk(t *testing.T) {
	view := View{Resolve: func(name string, _ bool) policy.Resolution { return policy.Resolution{Path: name} }}
	for p := range All() {
		needs := Needs(Attempt{Action: p.Action, Target: p.Target.Syntax().Example, To: p.To.Syntax().Example}, view)
		for _, action := range p.Asks {
			if !slices.ContainsFunc(needs, func(n Need) bool { return n.Action == action }) {
				t.Errorf("%s asks %v, and needs only %v", p.Action, action, needs)
			}
		}
	}
	if needs := Needs(Attempt{Kind: "http", Action: "read", Target: "a"}, view); needs != nil {
		t.Errorf("a plugin's probe needs %v", needs)
	}
}

func TestTrying(t *testing.T) {
	for _, c := range []struct {
		operation policy.Operation
		filter    string
		vnode     policy.Vnode
		want      string
	}{
		{"file-read-data", "path", 0, "open_read"},
		{"file-read-data", "path", policy.Directory, "readdir"},
		{"file-write-data", "path", policy.RegularFile, "open_write"},
		{"file-write-data", "path", policy.Directory, ""},
		{"file-write-create", "path", 0, "mkdir"},
		{"network-outbound", "path", 0, "unix_connect"},
		{"network-outbound", "remote_udp", 0, "udp_send"},
		{"iokit-open", "none", 0, ""},
	} {
		if got := Trying(c.operation, c.filter, c.vnode); got != Find(c.want) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestChmodNeedsSetID(t *testing.T) {
	for _, c := range []struct {
		name         string
		vnode        policy.Vnode
		mode         uint32
		to           string
		broker, acls bool
		want         bool
	}{
		{"no bit", policy.RegularFile, 0o4755, "755", true, true, false},
		{"a new bit", policy.RegularFile, 0o755, "4755", true, true, true},
		{"a kept bit", policy.RegularFile, 0o4755, "4700", true, true, false},
		{"no mode given", policy.RegularFile, 0o4755, "", true, true, false},
		{"a kept bit with no broker", policy.RegularFile, 0o4755, "", false, true, true},
		{"a kept bit with no ACLs", policy.RegularFile, 0o4755, "4700", true, false, true},
		{"one bit kept and one cleared", policy.RegularFile, 0o6755, "4755", true, true, true},
		{"a kept bit and a new sticky bit", policy.RegularFile, 0o4755, "5755", true, true, true},
		{"the same on a directory", policy.Directory, 0o2755, "3755", true, false, false},
		{"a new bit on a directory", policy.Directory, 0o755, "2755", true, true, true},
	} {
		needs := Needs(Attempt{Action: "chmod", Target: "/f", To: c.to}, View{
			Resolve: func(name string, _ bool) policy.Resolution {
				return policy.Resolution{Path: name, Vnode: c.vnode, Exists: true}
			},
			Mode: func(string) uint32 { return c.mode }, HasACLs: func(string) bool { return c.acls }, Broker: c.broker,
		})
		if got := slices.ContainsFunc(needs, func(n Need) bool { return n.Action == policy.SetID }); got != c.want {
			t.Errorf("%s: needs SetID is %v", c.name, got)
		}
	}
}
