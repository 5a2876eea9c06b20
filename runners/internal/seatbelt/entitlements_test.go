package seatbelt

import (
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func TestLinkCarriesTheEntitlements(t *testing.T) {
	sources := fragments(`(version 1) (allow file-read* (literal (cdadr (assoc "paths" *entitlements*))))`)
	_, program, err := link(sources, format.Environment{OS: "macos", Entitlements: map[string]sbpl.Entitlement{"paths": {JSON: `{"a":"/b"}`}}})
	if err != nil {
		t.Fatal(err)
	}
	alone, err := sbpl.Compile(fragments(string(program.Source)), sbpl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]policy.Verdict{"/b": policy.Allow, "/c": policy.Deny} {
		if got := alone.Policy.Decide("file-read-data", &policy.Subject{Path: path}).Verdict; got != want {
			t.Errorf("%s is %v under %s", path, got, program.Source)
		}
	}
}
