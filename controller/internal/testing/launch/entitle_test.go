package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/signing"
)

// fakeCodesign marks the binary, and displays the entitlements that it was last given.
const fakeCodesign = `#!/bin/sh
for path; do :; done
case $1 in
--force) echo "$*" >"$0.args"; cp "$7" "$0.plist"; printf +signature >>"$path" ;;
*) cat "$0.plist" ;;
esac
`

func signingRunners(t *testing.T, script string) (runners *Runners, home string) {
	t.Helper()
	standard := Binary{Name: "standard", Path: filepath.Join(testenv.Bin(t), "sandwitness-runner-standard")}
	home, program := filepath.Join(t.TempDir(), "home"), filepath.Join(t.TempDir(), "codesign")
	t.Setenv("SANDWITNESS_HOME", home)
	must(t, os.WriteFile(program, []byte(script), 0o700))
	runners = &Runners{Builtins: []Binary{standard}, codesign: &signing.Codesign{Program: program}}
	t.Cleanup(runners.Close)
	return runners, home
}

func cellNeed() Need {
	return Need{Format: "sbpl", Entitlements: load.Entitlements{
		"flag": {Flag: true},
		"list": {Values: []string{"a"}},
		"text": {Values: []string{"<b>"}, JSON: `"\u003cb\u003e"`},
	}}
}

func assertNothingLeft(t *testing.T, home string) {
	t.Helper()
	for _, pattern := range []string{"tmp/*", "registry.json", "runners", "keys"} {
		if left, _ := filepath.Glob(filepath.Join(home, pattern)); left != nil {
			t.Errorf("%v was left", left)
		}
	}
}

func TestCellRunsACodesignedCopy(t *testing.T) {
	runners, home := signingRunners(t, fakeCodesign)
	entitled, err := runners.Choose(t.Context(), cellNeed())
	must(t, err)
	ran, err := os.ReadFile(entitled.Process.Name())
	must(t, err)
	from := entitled.Provenance()
	if !strings.HasSuffix(string(ran), "+signature") || string(from.SHA256) != sumOf(string(ran)) || from.Signer != "ad hoc" || len(from.Entitlements) != 3 {
		t.Errorf("the signed copy is not what runs: %+v", from)
	}
	for suffix, want := range map[string]string{
		".args":  "--options runtime --sign - ",
		".plist": "<key>flag</key> <true/> <key>list</key> <array> <string>a</string> </array> <key>text</key> <string>&lt;b&gt;</string>",
	} {
		if given, _ := os.ReadFile(runners.codesign.Program + suffix); !strings.Contains(strings.Join(strings.Fields(string(given)), " "), want) {
			t.Errorf("codesign was given %s, without %s", given, want)
		}
	}

	again, err := runners.Choose(t.Context(), cellNeed())
	must(t, err)
	plain, err := runners.Choose(t.Context(), Need{Format: "sbpl"})
	must(t, err)
	if again.PID != entitled.PID || plain.PID == entitled.PID || len(plain.Self.GetEntitlements()) > 0 || plain.Provenance().SHA256 == from.SHA256 {
		t.Errorf("the copy should serve the same entitlements again, and no others")
	}
	runners.Close()
	assertNothingLeft(t, home)
}

func TestCellIsRefusedUnlessCodesignEmbedsItsEntitlements(t *testing.T) {
	for script, want := range map[string]envelope.Outcome{"exit 0": envelope.MissingEntitlements, "exit 1": envelope.RunnerFailed} {
		runners, home := signingRunners(t, "#!/bin/sh\n"+script)
		if _, err := runners.Choose(t.Context(), cellNeed()); envelope.OutcomeOf(err) != want {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
		assertNothingLeft(t, home)

		predicted := cellNeed()
		predicted.Predict = &Prediction{}
		if _, err := runners.Choose(t.Context(), predicted); err != nil {
			t.Errorf("a prediction should need no signature: %v", err)
		}
	}
}
