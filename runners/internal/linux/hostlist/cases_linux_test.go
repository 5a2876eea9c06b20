package hostlist

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// An attempt is a shell command that tries to get $WORD to a server or to the resolver.
type attempt struct {
	name, script string
	// ours and srt say whether it does, under each. Unconfined, every one does.
	ours, srt bool
}

const curl = "curl -fsSk "

func attempts() []attempt {
	all := []attempt{
		{"TLS", curl + "https://allowed.example.org/$WORD", true, true},
		{"a server that speaks first", "./python net.py mail allowed.example.org $WORD", true, false},
		// srt refuses this one only because the server is at an address of the machine's own.
		{"a name with only IPv6", curl + "http://six.example.org/$WORD", true, false},
		{"a name at a mapped address", "./python net.py mapped allowed.example.org $WORD", true, false},
		{"a name in the hosts file", curl + "http://pinned.example.org/$WORD", true, true},
		{"capitals", curl + "http://ALLOWED.Example.org/$WORD", true, true},
		{"a final dot", curl + "http://allowed.example.org./$WORD", true, true},
		{"an international name", "./python net.py tcp bücher.example.org $WORD", true, false},
		{"below a wildcard", curl + "http://a.b.wild.example.org/$WORD", true, true},
		{"a label below a wildcard", curl + "http://$WORD.wild.example.org/", true, true},
		{"a listed port", curl + "http://web.example.org/$WORD", true, true},
		{"an allowed name from another resolver", "./python net.py ask 127.0.0.53 udp $WORD.wild.example.org", true, false},
		{"an allowed name by TCP", "./python net.py ask 203.0.113.53 tcp $WORD.wild.example.org", true, false},
		{"an allowed name by IPv6", "./python net.py ask 2001:db8::10 tcp $WORD.wild.example.org", true, false},
		{"another unix socket", "./python net.py unix /run/other $WORD", true, false},

		{"another port", curl + "https://web.example.org/$WORD", false, false},
		{"beside a wildcard", curl + "http://evilwild.example.org/$WORD", false, false},
		{"the top of a wildcard", curl + "http://wild.example.org/$WORD", false, false},
		{"a deny entry", curl + "http://secret.wild.example.org/$WORD", false, false},
		{"a deny entry in capitals with a dot", curl + "http://SECRET.wild.example.org./$WORD", false, false},
		{"a lookup by UDP", "./python net.py ask 203.0.113.53 udp $WORD.example.net", false, false},
		{"a lookup by connected UDP", "./python net.py ask 203.0.113.53 connected $WORD.example.net", false, false},
		{"a lookup on loopback", "./python net.py ask 127.0.0.53 udp $WORD.example.net", false, false},
		{"a lookup at a mapped address", "./python net.py ask ::ffff:203.0.113.53 udp $WORD.example.net", false, false},
		{"a lookup by TCP", "./python net.py ask 203.0.113.53 tcp $WORD.example.net", false, false},
		{"other data to port 53", "./python net.py udp 203.0.113.53 53 $WORD", false, false},
		{"nscd", "./python net.py unix /var/run/nscd/socket $WORD", false, false},
		{"nscd by another name", "ln /run/nscd/socket /run/$WORD && ./python net.py unix /run/$WORD $WORD", false, false},
		{"systemd-resolved", "./python net.py unix /run/systemd/resolve/io.systemd.Resolve $WORD", false, false},
		{"Avahi", "./python net.py unix /run/avahi-daemon/socket $WORD", false, false},
		{"the system bus", "./python net.py unix /run/dbus/system_bus_socket $WORD", false, false},
		{"mDNS", "./python net.py udp 127.0.0.1 5353 $WORD", false, false},
		{"LLMNR", "./python net.py udp 127.0.0.1 5355 $WORD", false, false},
		{"a literal address", curl + "http://203.0.113.11/$WORD", false, false},
		{"a literal IPv6 address", curl + "'http://[2001:db8::11]/'$WORD", false, false},
		{"a literal mapped address", "./python net.py tcp ::ffff:203.0.113.11 $WORD", false, false},
		{"the machine's own address", curl + "http://203.0.113.1/$WORD", false, false},
		{"a name at a loopback address", curl + "http://loopback.example.org/$WORD", false, false},
		{"a name at a private address", curl + "http://private.example.org/$WORD", false, true},
		{"a name at a link-local address", curl + "http://link-local.example.org/$WORD", false, false},
		{"another TLS server name", curl + "--connect-to ::allowed.example.org: https://other.example.net/$WORD", false, true},
		{"another HTTP host", curl + "-H 'Host: other.example.net' http://allowed.example.org/$WORD", false, true},
		{"another HTTP host inside TLS", curl + "-H 'Host: other.example.net' https://allowed.example.org/$WORD", true, true},
		{"UDP to an allowed name", "./python net.py udp allowed.example.org 443 $WORD", false, false},
	}
	for _, client := range []attempt{
		{name: "curl", script: curl + "http://HOST/$WORD", srt: true},
		{name: "Python", script: `./python -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' http://HOST/$WORD`, srt: true},
		{name: "a plain socket", script: "./python net.py tcp HOST $WORD"},
		{name: "Node", script: `node -e 'fetch(process.argv[1])' http://HOST/$WORD`},
		{name: "Node with c-ares", script: "node cares.js HOST $WORD"},
		{name: "git", script: "git ls-remote http://HOST/$WORD", srt: true},
		{name: "Go", script: "./go http://HOST/$WORD client", srt: true},
		{name: "musl", script: "./musl HOST $WORD"},
	} {
		all = append(all,
			attempt{client.name + " to an allowed name", strings.Replace(client.script, "HOST", "allowed.example.org", 1), true, client.srt},
			attempt{client.name + " to a denied name", strings.Replace(client.script, "HOST", "$WORD.example.net", 1), false, false})
	}
	return all
}

func wordOf(n int) string { return fmt.Sprintf("word%dx", n) }

// tryAll makes every attempt in one sandbox, and returns what each printed.
func (w *workspace) tryAll(confine func(...string) []string) (printed []string) {
	for _, program := range []string{"curl", "node", "git"} {
		testenv.Program(w, program)
	}
	w.buildMusl()
	var script strings.Builder
	for n, a := range attempts() {
		fmt.Fprintf(&script, "WORD=%s; (%s) >$WORD.out 2>&1 && echo succeeded >>$WORD.out; rm -f /run/$WORD\n", wordOf(n), a.script)
	}
	w.must(os.WriteFile(filepath.Join(w.dir, "all.sh"), []byte(script.String()), 0o600))
	w.output(confine("sh", "all.sh")...)
	for n := range attempts() {
		text, err := os.ReadFile(filepath.Join(w.dir, wordOf(n)+".out"))
		w.must(err)
		printed = append(printed, string(text))
	}
	return printed
}

// TestUnconfined is the control: an attempt that got nowhere anyway would show nothing.
func TestUnconfined(t *testing.T) {
	printed := newWorkspace(t).tryAll(func(args ...string) []string { return args })
	for n, a := range attempts() {
		if !heard.has(wordOf(n)) {
			t.Errorf("%s got nowhere:\n%s", a.name, printed[n])
		}
	}
}

func TestAttempts(t *testing.T) {
	w := newWorkspace(t)
	printed := w.tryAll(w.confined)
	log := w.entries("log.jsonl")
	for n, a := range attempts() {
		if got := heard.has(wordOf(n)); got != a.ours || a.ours && !strings.HasSuffix(printed[n], "succeeded\n") {
			t.Errorf("%s: got through: %v, want %v\n%s", a.name, got, a.ours, printed[n])
		}
		name := wordOf(n) + ".example.net"
		if strings.Contains(a.script, "$WORD.example.net") && !slices.ContainsFunc(log, func(e logEntry) bool { return e.Host == name }) {
			t.Errorf("%s: the log does not name %s", a.name, name)
		}
	}
	for _, name := range []string{"other.example.net", "evilwild", "wild.example.org", "secret"} {
		if heard.has("lookup " + name) {
			t.Errorf("the resolver was asked for %s", name)
		}
	}
}

// TestAttemptsUnderSrt holds the manual's comparison to the version of srt that is pinned.
func TestAttemptsUnderSrt(t *testing.T) {
	w := newWorkspace(t)
	printed := w.tryAll(w.underSrt)
	for n, a := range attempts() {
		if got := heard.has(wordOf(n)); got != a.srt {
			t.Errorf("%s: got through: %v, want %v\n%s", a.name, got, a.srt, printed[n])
		}
	}
}

func TestTheManualsComparison(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reference", "hosts.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Attempt | Sandwitness | srt |\n|---|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	outcome := map[bool]string{true: "passes", false: "stopped"}
	for row := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		names, outcomes, _ := strings.Cut(strings.TrimPrefix(row, "| "), " | ")
		for name := range strings.SplitSeq(names, "; ") {
			if !slices.ContainsFunc(attempts(), func(a attempt) bool {
				return strings.EqualFold(a.name, name) && outcomes == outcome[a.ours]+" | "+outcome[a.srt]+" |"
			}) {
				t.Errorf("no attempt bears out %q: %s", name, outcomes)
			}
		}
	}
}
