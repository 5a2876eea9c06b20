package ports

import (
	"os"
	"slices"
	"strings"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const (
	allowJIT        = "com.apple.security.cs.allow-jit"
	loaderVariables = "com.apple.security.cs.allow-dyld-environment-variables"
	anyLibrary      = "com.apple.security.cs.disable-library-validation"
)

func holds(entitlements []*runnerv1.Entitlement, name string) bool {
	return slices.ContainsFunc(entitlements, func(e *runnerv1.Entitlement) bool { return e.GetName() == name && e.GetFlag() })
}

// LoaderEnvironment returns the loader's variables that a worker is entitled
// to. The runner's own come last, so those that it was installed with win.
func LoaderEnvironment(request *runnerv1.RunRequest) []string {
	if !holds(request.GetEntitlements(), loaderVariables) {
		return nil
	}
	validated := !holds(request.GetEntitlements(), anyLibrary)
	return slices.DeleteFunc(slices.Concat(request.GetOptions().GetLoaderEnvironment(), os.Environ()), func(entry string) bool {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH":
			return validated
		default:
			return !strings.HasPrefix(name, "LD_") && !strings.HasPrefix(name, "DYLD_")
		}
	})
}
