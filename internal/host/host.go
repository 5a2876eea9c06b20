// Package host makes the system calls that the policy model does not: it reads
// policies and their imports, looks paths up on this machine, and writes outputs.
package host

import (
	"errors"
	"fmt"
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
		if path, err := Physical(dir); err == nil {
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

// Physical resolves a path that need not exist. It does not clean the path
// first, as that would undo a ".." after a link.
func Physical(path string) (string, error) {
	if path == "" {
		return "", errors.New("a path is empty")
	}
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = cwd + "/" + path
	}
	resolved := policy.Resolve(path, true, Lookup)
	if resolved.Err != nil && !errors.Is(resolved.Err, fs.ErrPermission) {
		return "", fmt.Errorf("%s: %w", path, resolved.Err)
	}
	return resolved.Path, nil
}
