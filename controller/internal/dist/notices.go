package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Packagers of Go move its own LICENSE about, but golang.org/x/sys has the same one.
const preamble = `The programs in bin include the modules below, unmodified, each under its own licence.
"go mod download MODULE@VERSION" fetches the source of one. The Mozilla Public License
gives you a right to the source of those that it covers.

They also include Go's runtime and standard library, whose copyright and licence are
those given here for golang.org/x/sys.
`

var noticeName = regexp.MustCompile(`^(LICEN[CS]E|COPYING|NOTICE|PATENTS)`)

// A goPackage is what "go list" says of one.
type goPackage struct {
	Dir string
	// Module is nil in the standard library.
	Module *struct {
		Path, Version, Dir string
		Main               bool
	}
}

// notices gathers the licences of what the target's programs link.
func notices(t target) ([]byte, error) {
	listing, err := goTool(t.env(), append([]string{"list", "-deps", "-json=Dir,Module"}, programs...)...)
	if err != nil {
		return nil, err
	}
	texts := tree{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var linked goPackage
		if err := decoder.Decode(&linked); err != nil {
			return nil, err
		}
		if linked.Module == nil || linked.Module.Main {
			continue
		}
		found, err := linked.notices()
		if err != nil {
			return nil, err
		}
		maps.Copy(texts, found)
	}
	all := []byte(preamble)
	for _, title := range slices.Sorted(maps.Keys(texts)) {
		all = fmt.Appendf(all, "\n======== %s\n\n%s", title, texts[title])
	}
	return all, nil
}

// notices looks from the package up to its module, as borrowed code brings a licence of its own.
func (p goPackage) notices() (tree, error) {
	module := p.Module.Path + "@" + p.Module.Version
	found := tree{}
	for dir := p.Dir; p.Module.Dir != "" && strings.HasPrefix(dir, p.Module.Dir); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) {
				continue
			}
			file := filepath.Join(dir, entry.Name())
			if found[module+strings.TrimPrefix(file, p.Module.Dir)], err = os.ReadFile(file); err != nil {
				return nil, err
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no licence file in the module cache, so it cannot be shipped", module)
	}
	return found, nil
}
