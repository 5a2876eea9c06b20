package registry

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/sandwitness/sandwitness/signing"
)

// SignOptions say what to sign, and how.
type SignOptions struct {
	Path string
	// Kind, if set, must be the runner's.
	Kind signing.Kind
	// Identity is the name or file of a secret key. Empty is ad hoc.
	Identity string
	// Entitlements is the path of a property list.
	Entitlements string
	// Codesign is set where the kernel reads entitlements from the binary.
	Codesign *signing.Codesign
}

// Signed describes a runner that was just signed.
type Signed struct {
	Path     string            `json:"path"`
	Signer   string            `json:"signer"`
	Manifest *signing.Manifest `json:"manifest"`
}

// Sign writes a seal beside a runner.
func Sign(ctx context.Context, options SignOptions) (*Signed, error) {
	path, err := filepath.Abs(options.Path)
	if err != nil {
		return nil, err
	}
	signed := &Signed{Path: path, Signer: AdHoc}
	var key *signing.SecretKey
	if options.Identity != "" {
		if key, err = secretKey(options.Identity); err != nil {
			return nil, err
		}
		signed.Signer = key.Public().String()
	}
	if signed.Manifest, err = options.describe(ctx, path); err != nil {
		return nil, err
	}
	seal, err := signed.Manifest.Seal()
	if err != nil {
		return nil, err
	}
	if key != nil {
		seal.Sign(key)
	}
	if err := seal.Write(path); err != nil {
		return nil, err
	}
	return signed, nil
}

func (o SignOptions) describe(ctx context.Context, path string) (*signing.Manifest, error) {
	var entitlements signing.Entitlements
	var err error
	if o.Entitlements != "" {
		if entitlements, err = signing.LoadEntitlements(o.Entitlements); err != nil {
			return nil, err
		}
	}
	manifest, err := signing.Describe(path, entitlements)
	if err != nil {
		return nil, err
	}
	if err := o.checkKind(manifest); err != nil || o.Codesign == nil {
		return manifest, err
	}
	if entitlements, err = o.Codesign.Sign(ctx, path, o.Entitlements); err != nil {
		return nil, err
	}
	return signing.Describe(path, entitlements)
}

func (o SignOptions) checkKind(manifest *signing.Manifest) error {
	if o.Kind != "" && o.Kind != manifest.Kind {
		return fmt.Errorf("the runner is of kind %s, not %s\nhint: byoxpc is a bundle with an Info.plist, and machme a bare binary", manifest.Kind, o.Kind)
	}
	return nil
}
