package setup

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// namedPorts supplies the ports of this machine that the user evidently meant the run to reach.
func namedPorts(run Run, s *Supplied) error {
	found := newPortFinder()
	for _, arg := range run.Args {
		found.addURLs(arg, "an argument")
		// curl takes a bare host for a URL.
		if filepath.Base(run.Program) == "curl" && !strings.Contains(arg, ":") {
			found.addURLs("http://"+arg, "an argument")
		}
		for _, word := range strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(" \t\n='\";&|()", r) }) {
			if port, ok := parsePort(strings.TrimPrefix(word, ":")); ok && isListening(port) {
				found.add(port, "an argument")
			}
		}
	}
	for _, entry := range run.Env {
		switch name, value, _ := strings.Cut(entry, "="); {
		case slices.Contains(standingVariables, strings.ToUpper(name)):
		case namesPort(name):
			if port, ok := parsePort(value); ok {
				found.add(port, name)
			}
		default:
			found.addURLs(value, name)
		}
	}
	return found.supply(s, "NAMED_PORTS")
}

// standingVariables hold an address without asking for it to be reached, or lead out of any sandbox.
var standingVariables = []string{"NO_PROXY", "NPM_CONFIG_NOPROXY", "DISPLAY", "DOCKER_HOST", "CONTAINER_HOST"}

// namesPort is true of PORT, DB_PORT and PGPORT, and not of words that merely end so.
func namesPort(variable string) bool {
	ends := func(suffix string) bool { return strings.HasSuffix(strings.ToUpper(variable), suffix) }
	return ends("PORT") && !slices.ContainsFunc([]string{"SUPPORT", "REPORT", "EXPORT", "IMPORT", "TRANSPORT", "VIEWPORT"}, ends)
}

func parsePort(text string) (uint16, bool) {
	port, err := strconv.ParseUint(text, 10, 16)
	return uint16(port), err == nil && port != 0
}

// A portFinder gathers ports, each with where it was first named.
type portFinder struct {
	ports, described []string
	isThisMachine    func(host string) bool
}

func newPortFinder() *portFinder {
	others := sync.OnceValue(otherNamesOfThisMachine)
	return &portFinder{isThisMachine: func(host string) bool {
		if address, err := netip.ParseAddr(host); err == nil {
			return hosts.IsLocal(address) || slices.Contains(others(), hosts.Plain(address).String())
		}
		return host == "localhost" || strings.HasSuffix(host, ".localhost") || slices.Contains(others(), host)
	}}
}

// otherNamesOfThisMachine returns its interfaces' addresses, and the names that /etc/hosts gives it.
func otherNamesOfThisMachine() (names []string) {
	addresses, _ := net.InterfaceAddrs() // without them, fewer ports are opened
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			names = append(names, prefix.Addr().String())
		}
	}
	text, _ := os.ReadFile("/etc/hosts")
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(strings.ToLower(line)); len(fields) > 1 {
			if address, err := netip.ParseAddr(fields[0]); err == nil && (address.IsLoopback() || slices.Contains(names, fields[0])) {
				names = append(names, fields[1:]...)
			}
		}
	}
	return names
}

// authority matches [SCHEME://][USER@]HOST[:PORT].
var authority = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:([a-z][a-z0-9+]*)://(?:[^/@\s]*@)?)?(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(:(?:[0-9][0-9a-z.]*)?)?`)
})

var usualPorts = map[string]uint16{
	"http": 80, "ws": 80, "https": 443, "wss": 443, "ftp": 21, "git": 9418, "socks5": 1080, "socks5h": 1080,
	"postgres": 5432, "postgresql": 5432, "mysql": 3306, "redis": 6379, "mongodb": 27017, "amqp": 5672,
}

// addURLs adds the port of each URL or HOST:PORT in a text that leads to this machine.
func (f *portFinder) addURLs(text, source string) {
	if !strings.Contains(text, ":") {
		return
	}
	for _, match := range authority().FindAllStringSubmatch(strings.ToLower(text), -1) {
		port, ok := parsePort(strings.Trim(match[3], ":."))
		if match[3] == "" {
			port, ok = usualPorts[match[1]]
		}
		if ok && f.isThisMachine(strings.Trim(match[2], "[]")) {
			f.add(port, source)
		}
	}
}

func (f *portFinder) add(port uint16, source string) {
	if text := strconv.Itoa(int(port)); !slices.Contains(f.ports, text) {
		f.ports, f.described = append(f.ports, text), append(f.described, text+" (in "+source+")")
	}
}

func (f *portFinder) supply(s *Supplied, param string) error {
	if len(f.ports) > 0 {
		s.notef("the program may reach these ports of this machine, as you named them: %s", strings.Join(f.described, ", "))
	}
	return s.add(param, f.ports...)
}

// ownTempDir says that TMPDIR holds nobody else's sockets, if it is new and private.
// It also sends tmux there, which would use /tmp.
func ownTempDir(run Run, s *Supplied) error {
	s.setenv("TMUX_TMPDIR", run.TempDir)
	info, err := os.Stat(run.TempDir)
	if err != nil || info.Mode().Perm() != 0o700 {
		return nil //nolint:nilerr // Then nothing is granted.
	}
	if entries, err := os.ReadDir(run.TempDir); err != nil || len(entries) > 0 {
		return nil //nolint:nilerr // The same.
	}
	return s.add("OWN_TMPDIR", run.TempDir)
}
