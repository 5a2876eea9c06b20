package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// pipFiles lists pip's settings, the weakest first.
func (t tools) pipFiles() (files []string) {
	named := t.Getenv("PIP_CONFIG_FILE")
	if named == os.DevNull {
		return nil
	}
	for _, dir := range filepath.SplitList(cmp.Or(t.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		files = append(files, dir+"/pip/pip.conf")
	}
	files = append(files, "/etc/pip.conf", "/Library/Application Support/pip/pip.conf")
	if exists(named) {
		return append(files, named)
	}
	return append(files, t.Home+"/.pip/pip.conf", t.folder("XDG_CONFIG_HOME", ".config")+"/pip/pip.conf", t.configFolder()+"/pip/pip.conf")
}

// pip opens pip's files where they are. If one holds a login, a single copy stands for them all,
// which unlike them outranks a venv's own pip.conf.
func (t tools) pip() error {
	merged := pipSettings{}
	var closed []string
	var hasLogin bool
	var errs []error
	for _, path := range slices.Compact(t.pipFiles()) {
		if file, ok := t.closedSettings(path); ok {
			closed, hasLogin = append(closed, file.path), hasLogin || holdsCredential(file.text)
		}
		if file, ok := t.trustedAs(path, policy.RegularFile); ok {
			text, _ := host.ReadPolicy(file) // pip too does without a file that it cannot read.
			merged.read(withoutLogin(string(text)))
		}
	}
	for _, name := range []string{"cert", "find-links", "index-url", "extra-index-url"} {
		values := t.Getenv("PIP_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
		for _, section := range slices.Sorted(maps.Keys(merged)) {
			values += " " + merged[section][name]
		}
		for value := range strings.FieldsSeq(values) {
			errs = append(errs, t.shareNamed(value))
		}
	}
	if !hasLogin {
		return errors.Join(append(errs, t.out.add("TOOL_SETTINGS", closed...))...)
	}
	shared, err := t.shareCopy(merged.String())
	t.out.setenv("PIP_CONFIG_FILE", shared)
	return errors.Join(append(errs, err)...)
}

// pipSettings holds values by section and name.
type pipSettings map[string]map[string]string

// read lays a file, in the syntax of Python's configparser, over what is there.
func (p pipSettings) read(text string) {
	var section map[string]string
	var name string
	var nameIndent int
	for line := range strings.Lines(text) {
		content, indent := strings.TrimSpace(line), len(line)-len(strings.TrimLeft(line, " \t"))
		switch separator := strings.IndexAny(content, "=:"); {
		case content == "" || content[0] == '#' || content[0] == ';':
		case name != "" && indent > nameIndent:
			section[name] += "\n " + content
		case content[0] == '[':
			title, _, _ := strings.Cut(content[1:], "]")
			if p[title] == nil {
				p[title] = map[string]string{}
			}
			section, name = p[title], ""
		case section != nil && separator > 0:
			name, nameIndent = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(content[:separator])), "_", "-"), indent
			section[name] = strings.TrimSpace(content[separator+1:])
		}
	}
}

// String writes the settings, but for credentials.
func (p pipSettings) String() string {
	var text strings.Builder
	for _, title := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "[%s]\n", title)
		for _, name := range slices.Sorted(maps.Keys(p[title])) {
			if !credentialKey().MatchString(name) {
				fmt.Fprintf(&text, "%s = %s\n", name, p[title][name])
			}
		}
	}
	return text.String()
}
