package setup

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// golang shares the file of "go env -w", and serves the user's downloaded modules as a first proxy.
func (t tools) golang() error {
	path := cmp.Or(t.Getenv("GOENV"), filepath.Join(t.configFolder(), "go/env"))
	if file, ok := t.closedSettings(path); ok {
		text, _ := plainSettings(file.text)
		shared, err := t.shareCopy(text)
		if err != nil {
			return err
		}
		t.out.setenv("GOENV", shared)
	}
	written, trusted := t.goSettings(path)
	if !trusted {
		return nil // Its GOPROXY is not known, and so cannot be added to.
	}
	setting := func(name string) string { return cmp.Or(t.Getenv(name), written[name]) }
	defaults, _ := t.goSettings(filepath.Join(t.goRoot(), "go.env"))
	proxies := cmp.Or(setting("GOPROXY"), defaults["GOPROXY"])
	var errs []error
	for proxy := range strings.FieldsFuncSeq(proxies, func(r rune) bool { return r == ',' || r == '|' }) {
		errs = append(errs, t.shareNamed(proxy))
	}
	gopath, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), filepath.Join(t.Home, "go")), string(filepath.ListSeparator))
	modules := cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg/mod"))
	if downloads, ok := t.trustedAs(filepath.Join(modules, "cache/download"), policy.Directory); ok && proxies != "" {
		// After "|", Go goes on whatever the error, as when the profile refuses a stale list of versions.
		address := strings.ReplaceAll((&url.URL{Scheme: "file", Path: downloads}).String(), ",", "%2C")
		t.out.setenv("GOPROXY", address+"|"+proxies)
		errs = append(errs, t.out.add("GO_DOWNLOADS", downloads))
	}
	return errors.Join(errs...)
}

// goSettings reads a file of Go's variables. It reports false if a confined program could have written it.
func (t tools) goSettings(path string) (map[string]string, bool) {
	found, trusted := t.Trusted(path)
	if found.Vnode != policy.RegularFile || !trusted {
		return nil, !found.Exists
	}
	text, _ := host.ReadPolicy(found.Path) // Go too does without a file that it cannot read.
	_, values := plainSettings(string(text))
	return values, true
}

func (t tools) goRoot() string {
	program := t.Program
	if filepath.Base(program) != "go" {
		program = t.lookPath("go")
	}
	found, _ := t.Trusted(program)
	return cmp.Or(t.Getenv("GOROOT"), filepath.Dir(filepath.Dir(found.Path)))
}
