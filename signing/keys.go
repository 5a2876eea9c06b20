package signing

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"

	"aead.dev/minisign"
)

const maxKeyBytes = 16 << 10

// ErrPassword is wrapped by the error for a secret key that the password does not open.
var ErrPassword = errors.New("the key is encrypted, and the password is missing or wrong")

// A PublicKey is a minisign public key. Its text is one line of base64.
type PublicKey struct{ key minisign.PublicKey }

// A SecretKey is a minisign secret key.
type SecretKey struct{ key minisign.PrivateKey }

// GenerateKey returns the contents of a new pair of minisign key files. The
// secret one is encrypted unless the password is empty.
func GenerateKey(password string) (public, secret []byte, err error) {
	publicKey, secretKey, err := minisign.GenerateKey(rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if public, err = publicKey.MarshalText(); err != nil {
		return nil, nil, err
	}
	if password == "" {
		secret, err = secretKey.MarshalText()
	} else {
		secret, err = minisign.EncryptKey(password, secretKey)
	}
	return append(public, '\n'), append(secret, '\n'), err
}

// LoadSecretKey reads a minisign secret key file.
func LoadSecretKey(path, password string) (*SecretKey, error) {
	text, err := readLimited(path, maxKeyBytes)
	if err != nil {
		return nil, err
	}
	var secret SecretKey
	if text = trimText(text); minisign.IsEncrypted(text) {
		// Try an empty password too: the minisign command encrypts a key even with that.
		if secret.key, err = minisign.DecryptKey(password, text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, ErrPassword)
		}
	} else if err := secret.key.UnmarshalText(text); err != nil {
		return nil, fmt.Errorf("%s is not a minisign secret key", path)
	}
	// An unencrypted key has no checksum, and a damaged one signs what nobody can verify.
	if !minisign.Verify(secret.Public().key, nil, minisign.Sign(secret.key, nil)) {
		return nil, fmt.Errorf("%s is damaged: its secret and public halves do not match", path)
	}
	return &secret, nil
}

// Public returns the key that verifies what k signs.
func (k *SecretKey) Public() PublicKey { return PublicKey{k.key.Public().(minisign.PublicKey)} }

// LoadPublicKey reads a minisign public key file.
func LoadPublicKey(path string) (PublicKey, error) {
	var key PublicKey
	text, err := readLimited(path, maxKeyBytes)
	if err != nil {
		return key, err
	}
	if err := key.UnmarshalText(text); err != nil {
		return key, fmt.Errorf("%s is not a minisign public key", path)
	}
	return key, nil
}

// ID is the key's number in hexadecimal. Its maker chooses it, so it is only a label.
func (k PublicKey) ID() string { return fmt.Sprintf("%016X", k.key.ID()) }

func (k PublicKey) String() string { return k.key.String() }

// MarshalText implements [encoding.TextMarshaler].
func (k PublicKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a key, with or without its comment line.
func (k *PublicKey) UnmarshalText(text []byte) error { return k.key.UnmarshalText(trimText(text)) }

// trimText undoes what an editor may have done to a key file: its encoding, and space at either end.
func trimText(text []byte) []byte { return bytes.TrimSpace(decodeText(text)) }
