package gateway

import (
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A hostsFile is /etc/hosts. Programs read it themselves and then connect without a lookup, so
// the gateway must know its names too. The standard library can only search it by address
// together with a reverse lookup, which would send the address to a resolver.
type hostsFile struct {
	path    string
	mu      sync.Mutex
	changed time.Time
	size    int64
	entries hostsEntries
}

// hostsEntries are never changed once they are made.
type hostsEntries struct {
	addresses map[string][]netip.Addr
	names     map[netip.Addr][]string
}

// current reads the file again if it has changed.
func (f *hostsFile) current() hostsEntries {
	info, err := os.Stat(f.path)
	if err != nil {
		return hostsEntries{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !info.ModTime().Equal(f.changed) || info.Size() != f.size {
		f.changed, f.size, f.entries = info.ModTime(), info.Size(), readHosts(f.path)
	}
	return f.entries
}

func readHosts(path string) hostsEntries {
	entries := hostsEntries{map[string][]netip.Addr{}, map[netip.Addr][]string{}}
	eachLine(path, func(first string, names []string) {
		address, err := netip.ParseAddr(first)
		if err != nil {
			return
		}
		address = hosts.Plain(address)
		for _, name := range names {
			entries.addresses[name] = append(entries.addresses[name], address)
			entries.names[address] = append(entries.names[address], name)
		}
	})
	return entries
}

func readSearchDomains(path string) (domains []string) {
	eachLine(path, func(keyword string, names []string) {
		if keyword == "search" || keyword == "domain" {
			domains = names
		}
	})
	return domains
}

// eachLine gives the first word of each line, and those of the other words that are names.
// A file that cannot be read has no lines.
func eachLine(path string, visit func(first string, names []string)) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		var names []string
		for _, word := range words[1:] {
			if name, err := hosts.Normalize(word); err == nil {
				names = append(names, name)
			}
		}
		visit(words[0], names)
	}
}
