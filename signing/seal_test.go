package signing

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sealed makes a runner and a key pair in a fresh working directory, and signs.
func sealed(t *testing.T) (Seal, PublicKey) {
	t.Chdir(t.TempDir())
	public, secret, err := GenerateKey("")
	succeed(t, err)
	for name, data := range map[string][]byte{"runner": []byte("x"), "our.pub": public, "our.key": secret} {
		succeed(t, os.WriteFile(name, data, 0o700))
	}
	key, err := LoadSecretKey("our.key", "")
	succeed(t, err)
	manifest, err := Describe("runner", Entitlements{"camera": {Flag: true}})
	succeed(t, err)
	seal, err := manifest.Seal()
	succeed(t, err)
	seal.Sign(key)
	succeed(t, seal.Write("runner"))
	return seal, key.Public()
}

func TestEveryByteOfAManifestIsSigned(t *testing.T) {
	seal, key := sealed(t)
	_, _, err := seal.Verify([]PublicKey{key})
	succeed(t, err)
	for i := range seal.Manifest {
		changed := Seal{Manifest: bytes.Clone(seal.Manifest), Signature: seal.Signature}
		changed.Manifest[i] ^= 1
		if _, _, err := changed.Verify([]PublicKey{key}); err == nil {
			t.Errorf("a change to byte %d passed", i)
		}
	}
}

func TestMinisignInteroperates(t *testing.T) {
	program := testenv.Program(t, "minisign")
	minisign := func(args string) {
		t.Helper()
		if out, err := exec.Command(program, strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("minisign %s: %v\n%s", args, err, out)
		}
	}
	seal, _ := sealed(t)
	minisign("-V -H -p our.pub -m runner.manifest.json")

	minisign("-G -W -p their.pub -s their.key")
	for _, pair := range []string{"their", "our"} {
		key, err := LoadPublicKey(pair + ".pub")
		succeed(t, err)
		for _, form := range []string{"-S", "-S -l"} {
			minisign(form + " -s " + pair + ".key -m runner.manifest.json")
			theirs, err := ReadSeal("runner")
			succeed(t, err)
			_, _, err = theirs.Verify([]PublicKey{key})
			succeed(t, err)
		}
	}

	secret, err := LoadSecretKey("their.key", "")
	succeed(t, err)
	seal.Sign(secret)
	succeed(t, seal.Write("runner"))
	minisign("-V -p their.pub -m runner.manifest.json")
}

func TestKeysSurviveAnEditor(t *testing.T) {
	_, want := sealed(t)
	text, err := os.ReadFile("our.pub")
	succeed(t, err)
	var got PublicKey
	succeed(t, got.UnmarshalText([]byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n"))))
	if got.String() != want.String() {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCodesignReadsEntitlementsBack(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	const fake = `#!/bin/sh
echo "$@" >> calls
case "$*" in
*Nobody*) echo 'Nobody: no identity found' >&2; exit 1 ;;
--display*) echo '<plist><dict><key>embedded</key><true/></dict></plist>' ;;
esac
`
	succeed(t, os.WriteFile("codesign", []byte(fake), 0o700))
	succeed(t, os.WriteFile("asked.plist", []byte("<plist><dict/></plist>"), 0o600))
	got, err := Codesign{Program: "./codesign"}.Sign(t.Context(), "-runner", "asked.plist")
	succeed(t, err)
	if len(got) != 1 || !got["embedded"].Flag {
		t.Errorf("got %v, want what was read back", got)
	}
	calls, err := os.ReadFile("calls")
	succeed(t, err)
	calls = regexp.MustCompile(`/.*/entitlements\.plist`).ReplaceAll(calls, []byte("PLIST"))
	path := filepath.Join(dir, "-runner")
	if want := "--force --options runtime --sign - --entitlements PLIST " + path + "\n--display --entitlements - --xml " + path + "\n"; string(calls) != want {
		t.Errorf("got calls:\n%swant:\n%s", calls, want)
	}
	_, err = Codesign{Program: "./codesign", Identity: "Nobody"}.Sign(t.Context(), "runner", "")
	if err == nil || !strings.Contains(err.Error(), "no identity found") {
		t.Errorf("got %v, want codesign's complaint", err)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"schema_version":1,"kind":"byoxpc","executable":"a/b","files":{"a/b":{"executable":true}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := (Seal{Manifest: data}).Unverified(); err == nil && !filepath.IsLocal(m.Executable) {
			t.Errorf("the executable %q is outside the runner", m.Executable)
		}
	})
}
