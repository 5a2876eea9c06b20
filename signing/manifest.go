// Package signing binds a runner's files to its entitlements and to a signer.
//
// [Describe] makes a [Manifest] of a binary or a bundle. A [Seal] is that
// manifest's bytes with their minisign signature. [Seal.Verify] checks it against
// trusted keys, and [Manifest.Copy] yields files that are known to match.
package signing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
)

const (
	manifestVersion  = 1
	maxManifestBytes = 16 << 20
)

// A Kind is the shape of a runner on disk.
type Kind string

// The kinds have PolicyWitness's names.
const (
	// Bundle is a directory with an Info.plist.
	Bundle Kind = "byoxpc"
	// Binary is a single executable file.
	Binary Kind = "machme"
)

// A Manifest says what a runner is made of and what it is entitled to.
type Manifest struct {
	SchemaVersion int  `json:"schema_version"`
	Kind          Kind `json:"kind"`
	// Identifier is a bundle's CFBundleIdentifier, or else the runner's file name.
	Identifier string `json:"identifier"`
	// Executable is the key in Files of the program to start.
	Executable   string       `json:"executable"`
	Entitlements Entitlements `json:"entitlements"`
	// Files are keyed by their path within the runner. A bare binary's is ".".
	Files map[string]File `json:"files"`
}

// A File is what a manifest holds of one file.
type File struct {
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable"`
}

// Describe makes the manifest of the binary or bundle at path.
func Describe(path string, entitlements Entitlements) (*Manifest, error) {
	files, err := scan(path, "")
	if err != nil {
		return nil, err
	}
	m := &Manifest{SchemaVersion: manifestVersion, Kind: Binary, Identifier: filepath.Base(path), Executable: ".", Entitlements: entitlements, Files: files}
	if m.Entitlements == nil {
		m.Entitlements = Entitlements{}
	}
	if _, bare := files["."]; !bare {
		if err := m.readInfo(path); err != nil {
			return nil, err
		}
	}
	if err := m.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// readInfo takes a bundle's names from its Info.plist, in either of Apple's layouts.
func (m *Manifest) readInfo(bundle string) error {
	info, programs := "Contents/Info.plist", "Contents/MacOS"
	if _, hasContents := m.Files[info]; !hasContents {
		info, programs = "Info.plist", "."
	}
	info = filepath.Join(bundle, info)
	data, err := readLimited(info, maxEntitlementBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not a bundle: it has neither Contents/Info.plist nor Info.plist", bundle)
	} else if err != nil {
		return err
	}
	if len(data) > maxEntitlementBytes {
		return fmt.Errorf("%s exceeds the limit of %d KiB", info, maxEntitlementBytes>>10)
	}
	root, err := decodePlist[lazyValue](data)
	if err != nil {
		return fmt.Errorf("%s is not a property list: %w", info, err)
	}
	var program string
	if value := root["CFBundleExecutable"]; value.decode == nil || value.decode(&program) != nil {
		return fmt.Errorf("%s must have a string for CFBundleExecutable", info)
	}
	if value := root["CFBundleIdentifier"]; value.decode != nil && value.decode(&m.Identifier) != nil {
		return fmt.Errorf("%s must have a string for CFBundleIdentifier", info)
	}
	m.Kind, m.Executable = Bundle, filepath.Join(programs, program)
	return nil
}

func (m *Manifest) validate() error {
	program, listed := m.Files[m.Executable]
	isBinary := m.Kind == Binary && m.Executable == "."
	isBundle := m.Kind == Bundle && m.Executable != "."
	switch {
	case m.SchemaVersion != manifestVersion:
		return fmt.Errorf("the manifest has schema_version %d, and this release reads %d", m.SchemaVersion, manifestVersion)
	case !isBinary && !isBundle:
		return fmt.Errorf("a runner of kind %q cannot have the executable %q", m.Kind, m.Executable)
	case !listed || !fs.ValidPath(m.Executable):
		return fmt.Errorf("the executable %q is not among the runner's files", m.Executable)
	case !program.Executable:
		return errors.New("the runner's program is not executable\nhint: chmod +x it")
	}
	return nil
}

// Seal returns the manifest's bytes, as yet unsigned.
func (m *Manifest) Seal() (Seal, error) {
	data, err := json.MarshalIndent(m, "", "  ")
	return Seal{Manifest: append(data, '\n')}, err
}

// Unverified returns the manifest without checking any signature.
func (s Seal) Unverified() (*Manifest, error) {
	if len(s.Manifest) > maxManifestBytes {
		return nil, fmt.Errorf("the manifest exceeds the limit of %d MiB", maxManifestBytes>>20)
	}
	var m Manifest
	if err := json.Unmarshal(trimBOM(s.Manifest), &m); err != nil {
		return nil, fmt.Errorf("the manifest is not valid: %w", err)
	}
	if err := m.validate(); err != nil {
		return nil, err
	}
	return &m, nil
}

func trimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")) }
