package signing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MacOSWarnings says which entitlements would keep a runner from working on a Mac.
//
// Without a provisioning profile, macOS lets a program claim only those of the App Sandbox and the
// hardened runtime, and a few more of the same prefix: see Apple's technote TN3125.
func (e Entitlements) MacOSWarnings() (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		switch {
		case !strings.HasPrefix(name, "com.apple.security."):
			warnings = append(warnings, fmt.Sprintf(
				"expect macOS to kill a runner with the entitlement %q at launch: only names that start with com.apple.security. need no provisioning profile", name))
		case name == "com.apple.security.app-sandbox" && e[name].Flag:
			warnings = append(warnings, fmt.Sprintf(
				"on macOS the entitlement %q starts a runner inside a sandbox, where it cannot apply a profile", name))
		}
	}
	return warnings
}
