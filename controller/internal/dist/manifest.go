package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"

	"github.com/sandwitness/sandwitness/internal/version"
	"github.com/sandwitness/sandwitness/signing"
)

const unsignedNote = "These binaries were not built on a Mac, so codesign has not signed them, " +
	"and macOS grants them no entitlements until it has. See docs/how-to/install.md."

// A manifest describes the binaries of one archive.
type manifest struct {
	SchemaVersion int      `json:"schema_version"`
	Version       string   `json:"version"`
	OS            string   `json:"os"`
	Arch          string   `json:"arch"`
	Go            string   `json:"go"`
	Note          string   `json:"note,omitempty"`
	Binaries      []binary `json:"binaries"`
}

type binary struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Entitlements are those compiled in. macOS honours them only if Codesigned.
	Entitlements signing.Entitlements `json:"entitlements"`
	Codesigned   bool                 `json:"codesigned"`
}

// seal returns the binaries in dir and their manifest. The signer may be nil.
func (t target) seal(dir string, signer *signing.Codesign) (tree, error) {
	m := manifest{SchemaVersion: 1, Version: version.Version, OS: t.os, Arch: t.arch, Go: runtime.Version()}
	if t.os == "darwin" && signer == nil {
		m.Note = unsignedNote
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := tree{}
	for _, entry := range entries {
		described, content, err := sealBinary(filepath.Join(dir, entry.Name()), signer)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		m.Binaries = append(m.Binaries, described)
		files[described.Path] = content
	}
	encoded, err := json.MarshalIndent(m, "", "  ")
	files["manifest.json"] = append(encoded, '\n')
	return files, err
}

func sealBinary(file string, signer *signing.Codesign) (binary, []byte, error) {
	name := filepath.Base(file)
	described := binary{Path: path.Join(binDir, name), Entitlements: signing.Entitlements{}}
	plistFile := filepath.Join("runners", "cmd", name, "entitlements.plist")
	plist, err := os.ReadFile(plistFile)
	if errors.Is(err, fs.ErrNotExist) {
		plistFile, err = "", nil
	} else if err == nil {
		described.Entitlements, err = signing.ParseEntitlements(plist)
	}
	if err != nil {
		return binary{}, nil, err
	}

	// As in "make build": the hardened runtime would hide DYLD_* from the other programs, which pass it on.
	if described.Codesigned = signer != nil && strings.HasPrefix(name, "sandwitness-runner-"); described.Codesigned {
		signed, err := signer.Sign(context.Background(), file, plistFile)
		if err != nil {
			return binary{}, nil, err
		}
		if !reflect.DeepEqual(signed, described.Entitlements) {
			return binary{}, nil, errors.New("its signature does not hold the entitlements that are compiled in")
		}
	}

	content, err := os.ReadFile(file)
	if err != nil {
		return binary{}, nil, err
	}
	if !bytes.Contains(content, plist) {
		return binary{}, nil, fmt.Errorf("it does not embed %s", plistFile)
	}
	described.SHA256 = fmt.Sprintf("%x", sha256.Sum256(content))
	return described, content, nil
}
