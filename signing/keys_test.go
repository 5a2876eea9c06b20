package signing

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"aead.dev/minisign"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// signWithMinisign has the real program open the file "key", and returns the seal that it makes.
func signWithMinisign(t *testing.T, password string) Seal {
	t.Helper()
	const manifest = `{"schema_version":1,"kind":"machme","executable":".","files":{".":{"executable":true}}}`
	succeed(t, Seal{Manifest: []byte(manifest)}.Write("runner"))
	cmd := exec.Command(testenv.Program(t, "minisign"), "-S", "-s", "key", "-m", "runner.manifest.json")
	cmd.Stdin = strings.NewReader(password + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("minisign: %v\n%s", err, out)
	}
	seal, err := ReadSeal("runner")
	succeed(t, err)
	return seal
}

// This derives a key twice at minisign's full cost, which is seconds and 1 GiB.
func TestMinisignOpensOurEncryptedKey(t *testing.T) {
	testenv.Program(t, "minisign")
	t.Chdir(t.TempDir())
	const password = "pass wörd"
	public, secret, err := GenerateKey(password)
	succeed(t, err)
	if !minisign.IsEncrypted(secret) {
		t.Error("the key is not encrypted")
	}
	succeed(t, os.WriteFile("key", secret, 0o600))
	var key PublicKey
	succeed(t, key.UnmarshalText(public))
	_, _, err = signWithMinisign(t, password).Verify([]PublicKey{key})
	succeed(t, err)
}

func TestEncryptedKeysOpenAsInMinisign(t *testing.T) {
	t.Chdir(t.TempDir())
	// These have scrypt's least cost. Pressing Enter at minisign's prompt makes the second kind.
	for password, encrypted := range map[string]string{
		"pass wörd": "RWRTY0IyxLu1RNtYvGnostkOt+bqI7Gl/suXdxH20Dneo4LE8ZIAgAAAAAAAAAAAAAEAAAAAoSKL3r/dMcFT2RhUF+KgRo92ozyFyYjCU3E6FjRqtxWMrAY7OGaKLmm79Gr36NwLaQODVlST/8nhG0285GScAmb/yGUFRPwCFZkfIE1E+6pbfSgrwcA2m5IrnQ/CYpwWIzW1eaWSGEM=",
		"":          "RWRTY0IymFfxzxrHPnJoCu76eYt2LY0he0kIC5QGKirXmxYfHPwAgAAAAAAAAAAAAAEAAAAAvF+I1gGEJvSxELi8WP7uw0aR8eN7vVpTHIYXY1/FaUYdTF6FpG82tbhEMoOcwJl4TblpMRle8drgFl12AdYuAJqV91bEAsVGvfcF2aUoIrMp4mYhdKnOCcoqIq0js/v506LQ9AtGd1g=",
	} {
		succeed(t, os.WriteFile("key", []byte("untrusted comment: for tests\n"+encrypted+"\n"), 0o600))
		for _, wrong := range []string{"", "wrong"} {
			if _, err := LoadSecretKey("key", wrong); wrong != password && !errors.Is(err, ErrPassword) {
				t.Errorf("got %v with %q for %q", err, wrong, password)
			}
		}
		secret, err := LoadSecretKey("key", password)
		succeed(t, err)
		_, _, err = signWithMinisign(t, password).Verify([]PublicKey{secret.Public()})
		succeed(t, err)
	}
}

func TestADamagedSecretKeyIsRefused(t *testing.T) {
	sealed(t)
	text, err := os.ReadFile("our.key")
	succeed(t, err)
	_, encoded, _ := strings.Cut(string(text), "\n")
	key, err := base64.StdEncoding.DecodeString(encoded)
	succeed(t, err)
	for half, offset := range map[string]int{"secret": 62, "public": 94} {
		damaged := bytes.Clone(key)
		damaged[offset] ^= 1
		succeed(t, os.WriteFile("our.key", []byte(base64.StdEncoding.EncodeToString(damaged)), 0o600))
		if _, err := LoadSecretKey("our.key", ""); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("got %v for a change to the %s half", err, half)
		}
	}
}
