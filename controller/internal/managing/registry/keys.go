package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/signing"
)

const passwordEnv = "SANDWITNESS_KEY_PASSWORD"

// A TrustedKey is a signer whose runners may be installed and launched.
type TrustedKey struct {
	Name string            `json:"name"`
	ID   string            `json:"key_id"`
	Key  signing.PublicKey `json:"public_key"`
}

// A Keyring is the trusted signers.
type Keyring struct {
	Trusted []TrustedKey `json:"trusted_keys"`
}

// A KeyPair is one of the user's own keys.
type KeyPair struct {
	TrustedKey
	PublicPath string `json:"public_key_path"`
	SecretPath string `json:"secret_key_path"`
	Encrypted  bool   `json:"encrypted"`
}

// GenerateKey makes a key pair. It never replaces one, and does not trust it.
func GenerateKey(ctx context.Context, name string) (*KeyPair, error) {
	if err := checkName("key name", name); err != nil {
		return nil, err
	}
	dir, err := subdir("keys")
	if err != nil {
		return nil, err
	}
	password, base := os.Getenv(passwordEnv), filepath.Join(dir, name)
	public, secret, err := signing.GenerateKey(password)
	if err != nil {
		return nil, err
	}
	pair := &KeyPair{PublicPath: base + ".pub", SecretPath: base + ".key", Encrypted: password != ""}
	if err := pair.Key.UnmarshalText(public); err != nil {
		return nil, err
	}
	pair.Name, pair.ID = name, pair.Key.ID()
	err = update(ctx, func(*Registry) error {
		// The secret half may be kept elsewhere.
		for _, path := range []string{pair.SecretPath, pair.PublicPath} {
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("the key %q already exists, in %s", name, path)
			}
		}
		if err := writeFile(pair.PublicPath, public, 0o644); err != nil {
			return err
		}
		if err := writeFile(pair.SecretPath, secret, 0o600); err != nil {
			return errors.Join(err, os.Remove(pair.PublicPath))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return pair, nil
}

// keyFile returns the file of the user's own key of that name, or else the name as a path.
func keyFile(name, extension string) (string, error) {
	if home, err := Home(); err == nil && filepath.Base(name) == name {
		own := filepath.Join(home, "keys", name+extension)
		if _, err := os.Stat(own); err == nil {
			return own, cmp.Or(checkPrivate(home), checkPrivate(filepath.Dir(own)), checkPrivate(own))
		}
	}
	return name, nil
}

func secretKey(identity string) (*signing.SecretKey, error) {
	path, err := keyFile(identity, ".key")
	if err != nil {
		return nil, err
	}
	key, err := signing.LoadSecretKey(path, os.Getenv(passwordEnv))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, envelope.NotFound.Errorf("there is no key or key file %q\nhint: \"sandwitness key generate NAME\" makes one; an Apple certificate goes in --codesign-identity", identity)
	case errors.Is(err, signing.ErrPassword):
		return nil, fmt.Errorf("%w\nhint: put it in %s", err, passwordEnv)
	}
	return key, err
}

// Trust adds a signer, given as a public key, its file, or the name of one of the
// user's own keys. An empty name is taken from the file.
func Trust(ctx context.Context, source, name string) (*TrustedKey, error) {
	var key signing.PublicKey
	fallback := filepath.Base(source)
	if extension := filepath.Ext(fallback); strings.EqualFold(extension, ".pub") {
		fallback = strings.TrimSuffix(fallback, extension)
	}
	if key.UnmarshalText([]byte(source)) == nil {
		fallback = key.ID()
	} else {
		path, err := keyFile(source, ".pub")
		if err != nil {
			return nil, err
		}
		if key, err = signing.LoadPublicKey(path); err != nil {
			return nil, err
		}
	}
	name = cmp.Or(name, fallback)
	if err := checkName("key name", name); err != nil {
		return nil, fmt.Errorf("%w\nhint: choose one with --name", err)
	}
	added := TrustedKey{Name: name, ID: key.ID(), Key: key}
	err := update(ctx, func(r *Registry) error {
		r.Trusted = slices.DeleteFunc(r.Trusted, func(t TrustedKey) bool { return t.Key.String() == key.String() })
		if i := slices.IndexFunc(r.Trusted, func(t TrustedKey) bool { return t.is(name) || t.is(added.ID) }); i >= 0 {
			return fmt.Errorf("a different key is already trusted as %s\nhint: remove it first, or choose another --name", r.Trusted[i])
		}
		r.Trusted = append(r.Trusted, added)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &added, nil
}

// Distrust removes a signer, by name or key ID. Its runners stay installed, and cannot start.
func Distrust(ctx context.Context, name string) (*TrustedKey, error) {
	var removed TrustedKey
	err := update(ctx, func(r *Registry) error {
		i := slices.IndexFunc(r.Trusted, func(t TrustedKey) bool { return t.is(name) })
		if i < 0 {
			return envelope.NotFound.Errorf("no trusted key is called %q\nhint: \"sandwitness trust list\" shows them", name)
		}
		removed = r.Trusted[i]
		r.Trusted = slices.Delete(r.Trusted, i, i+1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &removed, nil
}

func (t TrustedKey) is(name string) bool { return t.Name == name || strings.EqualFold(t.ID, name) }

func (t TrustedKey) String() string { return fmt.Sprintf("%s (%s)", t.Name, t.ID) }

// label names a record's signer for people.
func (r *Registry) label(signer string) string {
	for _, trusted := range r.Trusted {
		if trusted.Key.String() == signer {
			return trusted.String()
		}
	}
	return signer
}
