package sbpl_test

import (
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
)

func TestHeldExtensionsMatch(t *testing.T) {
	const read = `(extension "com.apple.app-sandbox.read")`
	for _, c := range []struct {
		filter, class, path string
		want                policy.Verdict
	}{
		{read, policy.ReadClass, "/d", policy.Allow},
		{read, policy.ReadClass, "/d/e/f", policy.Allow},
		{read, policy.ReadClass, "/dd", policy.Deny},
		{read, policy.ReadWriteClass, "/d", policy.Deny},
		{`(extension "com.apple.app-sandbox.read-write")`, policy.ReadClass, "/d", policy.Deny},
		{`(extension "other" "com.apple.app-sandbox.read")`, policy.ReadClass, "/d", policy.Allow},
		{`(require-all (literal "/d/e") ` + read + `)`, policy.ReadClass, "/d/f", policy.Deny},
		{`(require-not ` + read + `)`, policy.ReadClass, "/d", policy.Deny},
		{`(require-not ` + read + `)`, policy.ReadClass, "/e", policy.Allow},
		{`(mach-extension "com.apple.app-sandbox.read")`, policy.ReadClass, "/d", policy.Deny},
		{`(extension "sandwitness.own" "com.apple.app-sandbox.read")`, "sandwitness.own", "/d", policy.Deny},
		{`(extension "sandwitness.smuggles")`, "sandwitness.smuggles", "/d", policy.Deny},
	} {
		for _, system := range []string{"linux", "macos"} {
			model := modelFor(t, system, "(deny default)(allow file-read-data "+c.filter+")")
			holding := model.Holding([]policy.Extension{{Class: c.class, Path: "/d"}})
			if got := holding.Judge(policy.Read, &policy.Subject{Path: c.path}).Verdict; got != c.want {
				t.Errorf("%s: %+v: got %v", system, c, got)
			}
		}
	}
}

func TestAwaitingExtensionsLeavesRoomOnlyWhereTheyCount(t *testing.T) {
	model := modelFor(t, "linux", `(allow default)(deny file-write*)
		(allow file-write-data (extension "com.apple.app-sandbox.read-write"))
		(allow file-write-mode (extension "other"))
		(deny file-read-data (extension "com.apple.app-sandbox.read"))`)
	for action, want := range map[policy.Action][2]policy.Coverage{
		policy.Write: {policy.Never, policy.Mixed}, policy.Read: {policy.Always, policy.Mixed},
		policy.Chmod: {policy.Never, policy.Never}, policy.Stat: {policy.Always, policy.Always},
	} {
		if got := [2]policy.Coverage{model.Covers(action), model.AwaitingExtensions().Covers(action)}; got != want {
			t.Errorf("%v: got %v, want %v", action, got, want)
		}
	}
	if plain := modelFor(t, "linux", `(deny default)(allow file* (extension "other"))`); plain.AwaitingExtensions() != plain {
		t.Error("a policy that no token bears on was changed")
	}
}
