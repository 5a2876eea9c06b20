// Package host makes the system calls that the policy model does not: it reads
// policies and their imports, and looks paths up on this machine.
package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/sandwitness/sandwitness/internal/policy"
)

const macOS = "macos"

// OS names this machine's system: "linux", "macos" or "openbsd".
func OS() string {
	if runtime.GOOS == "darwin" {
		return macOS
	}
	return runtime.GOOS
}

// Fallbacks returns the parameters HOME, CWD and TMPDIR as physical paths, which
// is what rules match. One that cannot be found out is left out.
func Fallbacks() map[string]string { return FallbacksOn(OS()) }

// FallbacksOn is Fallbacks for a prediction about a system.
func FallbacksOn(system string) map[string]string {
	fallbacks := map[string]string{}
	for name, dir := range map[string]string{"HOME": os.Getenv("HOME"), "CWD": ".", "TMPDIR": os.TempDir()} {
		if path, ok := physical(dir); ok {
			fallbacks[name] = PhysicalOn(system, path)
		}
	}
	return fallbacks
}

// PhysicalOn spells a physical path of this machine as a system's rules must. On a
// foreign macOS, one in /tmp is in /private/tmp.
func PhysicalOn(system, path string) string {
	if system != macOS || OS() == macOS {
		return path
	}
	return policy.Resolve(path, true, policy.ForeignMacOS).Path
}

// physical resolves a path that need not exist. It does not clean the path
// first, as that would undo a ".." after a link.
func physical(path string) (string, bool) {
	if path == "" {
		return "", false
	}
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", false
		}
		path = cwd + "/" + path
	}
	resolution := policy.Resolve(path, true, Lookup)
	return resolution.Path, resolution.Err == nil || errors.Is(resolution.Err, fs.ErrPermission)
}
