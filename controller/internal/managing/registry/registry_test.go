package registry

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandwitness/sandwitness/signing"
)

func TestCodesignedCopyIsWhatRuns(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SANDWITNESS_HOME", filepath.Join(dir, "home"))
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const fake = `#!/bin/sh
for path; do :; done
case $1 in
--force) printf +signature >> "$path" ;;
*) echo '<plist><dict><key>embedded</key><true/></dict></plist>' ;;
esac
`
	source, codesign := filepath.Join(dir, "tool"), filepath.Join(dir, "codesign")
	check(os.WriteFile(source, []byte("code"), 0o700))
	check(os.WriteFile(codesign, []byte(fake), 0o700))
	options := SignOptions{Path: source, Codesign: &signing.Codesign{Program: codesign}}
	status, err := Install(t.Context(), InstallOptions{SignOptions: options, AllowAdHoc: true})
	check(err)
	if !status.Entitlements["embedded"].Flag {
		t.Errorf("got %v, want the entitlements read back", status.Entitlements)
	}

	index, err := Load()
	check(err)
	runner, err := index.Open(status.Record)
	check(err)
	program, discard, err := runner.Stage()
	check(err)
	defer discard()
	// Neither a later change to the store nor another command's sweep reaches the copy.
	check(os.WriteFile(runner.Path, []byte("other"), 0o700))
	if _, _, err := runner.Stage(); err == nil {
		t.Error("a changed runner was staged")
	}
	for path, want := range map[string]string{source: "code", program: "code+signature"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
}
