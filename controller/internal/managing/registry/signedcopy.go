package registry

import (
	"context"
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/signing"
)

// A SignedCopy is a private copy of a program, which no record names.
type SignedCopy struct {
	Program string
	// Manifest has the entitlements that codesign read back.
	Manifest *signing.Manifest
	// Discard removes the copy.
	Discard func()
}

// SignCopy copies a program, and has codesign sign the copy with the entitlements in a property list.
func SignCopy(ctx context.Context, program string, entitlements []byte, codesign *signing.Codesign) (_ *SignedCopy, err error) {
	dir, discard, err := workspace()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			discard()
		}
	}()
	options := SignOptions{Path: filepath.Join(dir, filepath.Base(program)), Entitlements: filepath.Join(dir, "entitlements.plist"), Codesign: codesign}
	if err := os.WriteFile(options.Entitlements, entitlements, 0o600); err != nil {
		return nil, err
	}
	manifest, err := signing.Describe(program, nil)
	if err != nil {
		return nil, err
	}
	if err := manifest.Copy(program, options.Path); err != nil {
		return nil, err
	}
	if manifest, err = options.describe(ctx, options.Path); err != nil {
		return nil, err
	}
	return &SignedCopy{options.Path, manifest, discard}, nil
}
