package specimens

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func readFixtures(d *document.Decoder, n *document.Node) *runnerv1.Fixtures {
	d.Object(n, "fixtures", "copy", "dirs", "files", "symlinks", "listeners", "hosts")
	fixtures := &runnerv1.Fixtures{Dirs: d.Texts(n.Get("dirs"), "dirs")}
	// The sources are not looked at here: only a run needs them.
	for _, e := range d.Mapping(n.Get("copy"), "copy") {
		source := d.Text(e.Value, "what to copy")
		if source == "" {
			d.Fail(e.Value.Position, "there is nothing to copy to "+diag.Quote(e.Key), "name a file or a folder, relative to the specimen")
		}
		fixtures.Copies = append(fixtures.Copies, &runnerv1.CopyFixture{Path: e.Key, Source: source, SourceDir: d.Dir})
	}
	for _, e := range d.Mapping(n.Get("files"), "files") {
		fixtures.Files = append(fixtures.Files, readFileFixture(d, e))
	}
	for _, e := range d.Mapping(n.Get("symlinks"), "symlinks") {
		link := &runnerv1.SymlinkFixture{Path: e.Key, Target: d.Text(e.Value, "a symlink's target")}
		fixtures.Symlinks = append(fixtures.Symlinks, link)
	}
	for _, e := range d.Mapping(n.Get("listeners"), "listeners") {
		fixtures.Listeners = append(fixtures.Listeners, readListener(d, e))
	}
	fixtures.Hosts = readHosts(d, n.Get("hosts"), fixtures.Listeners)
	return fixtures
}

func readFileFixture(d *document.Decoder, e document.Entry) *runnerv1.FileFixture {
	file := &runnerv1.FileFixture{Path: e.Key}
	if e.Value.Kind != document.Mapping {
		file.Content = []byte(d.Text(e.Value, "a file's content"))
		return file
	}
	d.Object(e.Value, "a file", "content", "mode")
	file.Content = []byte(d.Optional(e.Value, "content"))
	if mode := e.Value.Get("mode"); !mode.Unset() {
		file.Mode = new(readMode(d, mode))
	}
	return file
}

func readMode(d *document.Decoder, n *document.Node) uint32 {
	bits, err := strconv.ParseUint(strings.TrimPrefix(d.Text(n, "mode"), "0o"), 8, 12)
	if err != nil {
		d.Fail(n.Position, "mode "+diag.Quote(n.Text)+" is not octal permission bits", `write it in digits as chmod takes it, such as "0755"`)
	}
	return uint32(bits)
}

func readListener(d *document.Decoder, e document.Entry) *runnerv1.ListenerFixture {
	if e.Key == "WORK" || e.Key == "HOME" {
		d.Fail(e.Position, "a listener cannot be called "+e.Key, "${"+e.Key+"} is built in; choose another name")
	}
	if e.Key == "" || strings.ContainsFunc(e.Key, outsideName) {
		d.Fail(e.Position, diag.Quote(e.Key)+" cannot name a listener", "it becomes ${NAME}, so use letters, digits, _ and -")
	}
	listener := &runnerv1.ListenerFixture{Name: e.Key}
	network := e.Value
	if e.Value.Kind == document.Mapping {
		d.Object(e.Value, "a listener", "network", "path")
		if d.Required(e.Value, "a listener", "network", "unix") == "" {
			return listener
		}
		network, listener.Path = e.Value.Get("network"), d.Optional(e.Value, "path")
	}
	listener.Network = d.OneOf(network, "network", "tcp", "udp", "unix")
	if listener.Path != "" && listener.Network != "unix" {
		d.Fail(e.Value.Get("path").Position, "only a unix listener has a path", "remove it: tcp and udp listeners take a free loopback port")
	}
	return listener
}

func outsideName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
}
