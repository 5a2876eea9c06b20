package signing

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Codesign is how to call Apple's codesign.
type Codesign struct {
	// Program is /usr/bin/codesign if empty.
	Program string
	// Identity names a certificate in the keychain. Empty is Apple's ad hoc signature.
	Identity string
}

// Sign signs the binary or bundle at path in place, with the hardened runtime
// and the entitlements in the file plist, if one is named.
// It returns the entitlements read back from the result, which are the ones that
// the kernel will honour. Signing changes the files, so [Describe] comes after.
func (c Codesign) Sign(ctx context.Context, path, plist string) (Entitlements, error) {
	// An absolute path cannot be taken for an option or a pid.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	args := []string{"--force", "--options", "runtime", "--sign", cmp.Or(c.Identity, "-")}
	if plist != "" {
		args = append(args, "--entitlements", plist)
	}
	if _, err := c.run(ctx, append(args, path)...); err != nil {
		return nil, err
	}
	embedded, err := c.run(ctx, "--display", "--entitlements", "-", "--xml", path)
	if err != nil {
		return nil, err
	}
	if embedded = bytes.Trim(embedded, "\x00 \n"); len(embedded) == 0 {
		return Entitlements{}, nil
	}
	return ParseEntitlements(embedded)
}

func (c Codesign) run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, cmp.Or(c.Program, "/usr/bin/codesign"), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("codesign failed (%w): %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
