package specimens

import (
	"strconv"
	"strings"
	"unicode"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func (d *decoder) fixtures(n *node) *runnerv1.Fixtures {
	d.object(n, "fixtures", "dirs", "files", "symlinks", "listeners")
	fixtures := &runnerv1.Fixtures{Dirs: d.texts(n.get("dirs"), "dirs")}
	for _, e := range d.mapping(n.get("files"), "files") {
		fixtures.Files = append(fixtures.Files, d.fileFixture(e))
	}
	for _, e := range d.mapping(n.get("symlinks"), "symlinks") {
		link := &runnerv1.SymlinkFixture{Path: e.key, Target: d.text(e.value, "a symlink's target")}
		fixtures.Symlinks = append(fixtures.Symlinks, link)
	}
	for _, e := range d.mapping(n.get("listeners"), "listeners") {
		fixtures.Listeners = append(fixtures.Listeners, d.listener(e))
	}
	return fixtures
}

func (d *decoder) fileFixture(e entry) *runnerv1.FileFixture {
	file := &runnerv1.FileFixture{Path: e.key}
	if e.value.kind != mappingNode {
		file.Content = []byte(d.text(e.value, "a file's content"))
		return file
	}
	d.object(e.value, "a file", "content", "mode")
	file.Content = []byte(d.optional(e.value, "content"))
	if mode := e.value.get("mode"); !mode.unset() {
		file.Mode = new(d.mode(mode))
	}
	return file
}

func (d *decoder) mode(n *node) uint32 {
	bits, err := strconv.ParseUint(strings.TrimPrefix(d.text(n, "mode"), "0o"), 8, 12)
	if err != nil {
		d.fail(n.position, "mode "+quote(n.text)+" is not octal permission bits", `write it in digits as chmod takes it, such as "0755"`)
	}
	return uint32(bits)
}

func (d *decoder) listener(e entry) *runnerv1.ListenerFixture {
	if e.key == "WORK" || e.key == "HOME" {
		d.fail(e.position, "a listener cannot be called "+e.key, "${"+e.key+"} is built in; choose another name")
	}
	if e.key == "" || strings.ContainsFunc(e.key, outsideName) {
		d.fail(e.position, quote(e.key)+" cannot name a listener", "it becomes ${NAME}, so use letters, digits, _ and -")
	}
	listener := &runnerv1.ListenerFixture{Name: e.key}
	network := e.value
	if e.value.kind == mappingNode {
		d.object(e.value, "a listener", "network", "path")
		if d.required(e.value, "a listener", "network", "unix") == "" {
			return listener
		}
		network, listener.Path = e.value.get("network"), d.optional(e.value, "path")
	}
	listener.Network = d.oneOf(network, "network", "tcp", "udp", "unix")
	if listener.Path != "" && listener.Network != "unix" {
		d.fail(e.value.get("path").position, "only a unix listener has a path", "remove it: tcp and udp listeners take a free loopback port")
	}
	return listener
}

func outsideName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
}
