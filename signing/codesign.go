package signing

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"howett.net/plist"
)

// Codesign is how to call Apple's codesign.
type Codesign struct {
	// Program is /usr/bin/codesign if empty.
	Program string
	// Identity names a certificate in the keychain. Empty is Apple's ad hoc signature.
	Identity string
}

// Sign signs the binary or bundle at path in place, with the hardened runtime
// and the property list in the file entitlements, if one is named.
// It returns the entitlements read back from the result, which are the ones that
// the kernel will honour. Signing changes the files, so [Describe] comes after.
func (c Codesign) Sign(ctx context.Context, path, entitlements string) (Entitlements, error) {
	// An absolute path cannot be taken for an option or a pid.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	args := []string{"--force", "--options", "runtime", "--sign", cmp.Or(c.Identity, "-")}
	if entitlements != "" {
		text, err := plainXML(entitlements)
		if err != nil {
			return nil, err
		}
		dir, err := os.MkdirTemp(filepath.Dir(path), ".codesign")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		plain := filepath.Join(dir, "entitlements.plist")
		if err := os.WriteFile(plain, text, 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--entitlements", plain)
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

// plainXML returns the entitlements at path in the one form that Apple takes:
// XML with no byte order mark. A string stays a string, and not a list of one.
func plainXML(path string) ([]byte, error) {
	data, err := readLimited(path, maxEntitlementBytes)
	if err != nil {
		return nil, err
	}
	if _, err := ParseEntitlements(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// ParseEntitlements has shown that the values are shallow, so all can be decoded at once.
	values, err := decodePlist[any](data)
	if err != nil {
		return nil, err
	}
	return plist.MarshalIndent(values, plist.XMLFormat, "\t")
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
