package sbpl_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// applesFiles imports texts as if they were macOS's own.
func applesFiles(files map[string]string) func(from, name string) (string, []byte, error) {
	return func(_, name string) (string, []byte, error) {
		text, ok := files[name]
		if !ok {
			return "", nil, fs.ErrNotExist
		}
		return "/System/Library/Sandbox/Profiles/" + name, []byte(text), nil
	}
}

func TestAnImportSeesTheProfilesVersion(t *testing.T) {
	options := sbpl.Options{OS: "macos", Params: map[string]string{"K": "given"}, Import: applesFiles(map[string]string{
		"inner.sb": "(version 3)",
		"base.sb": `(version 3) (import "inner.sb")
			(define (grant name) (allow mach-lookup (global-name name)))
			(grant (if (equal? *import-path* "/System/Library/Sandbox/Profiles/base.sb") "imported" "top"))
			(when (sbpl-version-compatible? 1) (grant "old"))`,
	})}
	for version, want := range map[string]string{"1": "imported old back given", "3": "imported back given"} {
		profile := compile(t, "(version "+version+`) (import "base.sb") (unless *import-path* (grant "back")) (grant (cdr (assoc "K" *params*)))`, options)
		for _, name := range []string{"imported", "top", "old", "back", "given"} {
			if got := decide(t, profile, "mach-lookup", "global_name", name).Verdict; (got == policy.Allow) != strings.Contains(want, name) {
				t.Errorf("version %s: %s is %v", version, name, got)
			}
		}
		if version == "1" && len(profile.Warnings)+len(profile.ParamsUnused) > 0 {
			t.Error(profile.Warnings, profile.ParamsUnused)
		}
	}
}

// libsandbox may accept what we cannot read, and then needs the imports and parameters that come later.
func TestWhatFollowsAFaultIsStillFound(t *testing.T) {
	options := sbpl.Options{
		OS: "macos", Fallbacks: map[string]string{"HOME": "/h"}, Import: applesFiles(map[string]string{"new.sb": "(novelty)", "later.sb": ""}),
	}
	err := refusal(t, source(`(version 1) (import "new.sb") (car 1) (import "later.sb") (param "OPTION") (deny file* (subpath (param "HOME")))`), options)
	if !strings.Contains(err.Message, "novelty") || !strings.Contains(err.Hint, "file of Apple's") {
		t.Errorf("the error is %v", err)
	}
	if len(err.Imports) != 2 || err.Fallbacks["HOME"] != "/h" || !slices.Equal(err.ParamsOptional, []string{"OPTION"}) {
		t.Errorf("found %v, %v and %v", err.Imports, err.Fallbacks, err.ParamsOptional)
	}
}

func TestATrialDoubtsWholeLists(t *testing.T) {
	for _, use := range []string{"(defined? '*entitlements*)", "(length *params*)"} {
		trial := &sbpl.Trial{}
		if compile(t, "(version 1)"+use, sbpl.Options{Trial: trial}); trial.Inspected == "" {
			t.Errorf("%s went unnoticed", use)
		}
	}
}
