package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/managing/doctor"
	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/signing"
)

// signedBy says who vouches for a runner.
func signedBy(signer string) string {
	switch signer {
	case "":
		return "signer unverified"
	case registry.AdHoc:
		return "ad hoc (pinned by hash only)"
	}
	return "signed by " + signer
}

// origin is empty for a built-in runner.
func origin(p *evidence.Provenance) string {
	switch p.Origin {
	case evidence.Installed:
		return ", " + signedBy(string(p.Signer))
	case evidence.ForCell:
		return strings.TrimRight(", with the cell's entitlements, "+string(p.Signer), ", ")
	case evidence.Reattached:
		return ", reattached (not verified)"
	}
	return ""
}

func validity(status *registry.Status) span {
	if status.Valid {
		return span{green, "valid"}
	}
	return span{red, "untrusted"}
}

// Runners prints a line for each installed runner.
func (t *Terminal) Runners(survey *registry.Survey) {
	listing(t, survey.Runners, "No runner is installed.", func(r *registry.Status) []span {
		return []span{{bold, r.ServiceName}, {plain, r.ID}, {plain, string(r.Kind)}, validity(r), {plain, signedBy(string(r.SignedBy))}}
	})
}

// RunnerStatus prints all that is known of an installed runner.
func (t *Terminal) RunnerStatus(status *registry.Status) {
	t.line(span{bold, status.ServiceName}, span{plain, "  " + status.ID + "  " + string(status.Kind) + "  "}, validity(status))
	t.line(span{plain, "  " + signedBy(string(status.SignedBy))})
	if status.Path != "" {
		t.line(span{dim, "  path  "}, span{plain, string(status.Path)})
	}
	t.signedEntitlements(status.Entitlements)
	for _, entry := range status.Env {
		t.line(span{dim, "  env  "}, span{plain, entry})
	}
}

func (t *Terminal) signedEntitlements(entitlements signing.Entitlements) {
	for _, name := range slices.Sorted(maps.Keys(entitlements)) {
		held := entitlements[name]
		t.line(span{dim, "  entitlement  "}, span{plain, name + " = " + cmp.Or(strings.Join(held.Values, ", "), held.JSON, strconv.FormatBool(held.Flag))})
	}
}

// RunnerVerified prints what a launched runner said of itself.
func (t *Terminal) RunnerVerified(runner *doctor.RunnerDiagnosis) {
	if runner.Error == "" {
		t.runnerDiagnosis(*runner)
	}
}

// RunnerRemoved confirms a removal.
func (t *Terminal) RunnerRemoved(record *registry.Record) {
	t.line(span{plain, "Removed " + record.ServiceName + " (" + record.ID + ")."})
}

// Signed prints what a new manifest holds.
func (t *Terminal) Signed(signed *registry.Signed) {
	t.line(span{bold, signed.Path + ".manifest.json"}, span{plain, "  " + count(len(signed.Manifest.Files), "file") + ", " + signedBy(signed.Signer)})
	t.signedEntitlements(signed.Manifest.Entitlements)
}

// KeyPair prints where a new key is, and what to do with it.
func (t *Terminal) KeyPair(pair *registry.KeyPair) {
	protection := " (not encrypted)"
	if pair.Encrypted {
		protection = " (encrypted)"
	}
	t.line(span{bold, pair.String()}, span{plain, "  " + pair.Key.String()})
	t.line(span{dim, "  public  "}, span{plain, pair.PublicPath})
	t.line(span{dim, "  secret  "}, span{plain, pair.SecretPath + protection})
	t.line(span{plain, "To run what it signs: sandwitness trust add " + pair.Name})
}

// Keyring prints the trusted keys.
func (t *Terminal) Keyring(keyring *registry.Keyring) {
	listing(t, keyring.Trusted, "No key is trusted.", func(key registry.TrustedKey) []span {
		return []span{{bold, key.Name}, {plain, key.ID}, {dim, key.Key.String()}}
	})
}

// Trusted confirms that a key was added.
func (t *Terminal) Trusted(key *registry.TrustedKey) {
	t.line(span{plain, "Runners signed by " + key.String() + " may now run."})
}

// Distrusted confirms that a key was removed.
func (t *Terminal) Distrusted(key *registry.TrustedKey) {
	t.line(span{plain, "Runners signed by " + key.String() + " may no longer run."})
}
