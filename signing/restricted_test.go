package signing

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestMacOSWarnings(t *testing.T) {
	for name, want := range map[string]string{
		"org.example.made-up": "kill", "com.apple.developer.aps-environment": "kill", "keychain-access-groups": "kill",
		"com.apple.security.app-sandbox": "inside a sandbox", "com.apple.security.cs.allow-jit": "",
	} {
		got := strings.Join(Entitlements{name: {Flag: true}}.MacOSWarnings(), "\n")
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestShippedEntitlementsSuitAMac(t *testing.T) {
	examples, _ := filepath.Glob("../specimens/examples/entitlements/*.plist")
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range append(examples, "../runners/cmd/sandwitness-runner-debuggable/entitlements.plist") {
		entitlements, err := LoadEntitlements(path)
		if warnings := entitlements.MacOSWarnings(); err != nil || warnings != nil {
			t.Error(path, err, warnings)
		}
	}
}
