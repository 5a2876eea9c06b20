package signing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"aead.dev/minisign"
	"github.com/google/renameio/v2"
)

// A seal is kept beside its runner, where it does not disturb Apple's signature.
const (
	manifestSuffix  = ".manifest.json"
	signatureSuffix = manifestSuffix + ".minisig"
)

// A Seal is a manifest as it was signed. Without a signature it is ad hoc.
type Seal struct {
	Manifest  []byte
	Signature []byte
}

// ReadSeal reads PATH.manifest.json and, if it exists, PATH.manifest.json.minisig.
func ReadSeal(path string) (Seal, error) {
	manifest, err := readRegular(path+manifestSuffix, maxManifestBytes)
	if err != nil {
		return Seal{}, err
	}
	signature, err := readRegular(path+signatureSuffix, maxKeyBytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return Seal{Manifest: manifest, Signature: signature}, err
}

// readRegular refuses anything but a regular file. An unpacked archive may hold a FIFO, and opening one would block for ever.
func readRegular(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return readLimited(path, limit)
}

// Write puts the seal beside the runner at path, in place of any other.
func (s Seal) Write(path string) error {
	// renameio would stage the file in $TMPDIR, where many policies let a confined program write.
	beside := renameio.WithTempDir(filepath.Dir(path))
	if err := renameio.WriteFile(path+manifestSuffix, s.Manifest, 0o644, beside); err != nil {
		return err
	}
	if s.Signature != nil {
		return renameio.WriteFile(path+signatureSuffix, s.Signature, 0o644, beside)
	}
	if err := os.Remove(path + signatureSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Sign signs the manifest in minisign's prehashed form.
func (s *Seal) Sign(key *SecretKey) {
	reader := minisign.NewReader(bytes.NewReader(s.Manifest))
	_, _ = io.Copy(io.Discard, reader) // reading from memory cannot fail
	s.Signature = reader.Sign(key.key)
}

// Verify returns the manifest if one of the trusted keys signed it, and that key.
func (s Seal) Verify(trusted []PublicKey) (*Manifest, PublicKey, error) {
	if s.Signature == nil {
		return nil, PublicKey{}, errors.New("the manifest is not signed")
	}
	text := trimBOM(s.Signature)
	var signature minisign.Signature
	if err := signature.UnmarshalText(text); err != nil {
		return nil, PublicKey{}, fmt.Errorf("the signature is unreadable: %w", err)
	}
	i := slices.IndexFunc(trusted, func(key PublicKey) bool { return key.key.ID() == signature.KeyID })
	if i < 0 {
		return nil, PublicKey{}, fmt.Errorf("it is signed by key %016X, which is not trusted\nhint: \"sandwitness trust add\" takes the signer's public key", signature.KeyID)
	}
	if !minisign.Verify(trusted[i].key, s.Manifest, text) {
		return nil, PublicKey{}, errors.New("the manifest or its signature has changed since it was signed")
	}
	manifest, err := s.Unverified()
	return manifest, trusted[i], err
}
