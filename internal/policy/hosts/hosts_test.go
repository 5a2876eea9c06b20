package hosts_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

var spellings = map[string]string{
	"Example.ORG.": "example.org", "*.Example.org.:443": "*.example.org:443", "a_b.example:*": "a_b.example", "*": "*", "*:22": "*:22",
	"BÜCHER.example": "xn--bcher-kva.example", "ｅxample。org。": "example.org", "straße.example": "xn--strae-oqa.example",
	"192.0.2.1:80": "192.0.2.1:80", "192.0.2.1/32": "192.0.2.1", "10.0.0.0/8:5432": "10.0.0.0/8:5432", "0x7f.example": "0x7f.example",
	"2001:DB8:0::1": "2001:db8::1", "[2001:db8::1]": "2001:db8::1", "[2001:db8::/32]:443": "[2001:db8::/32]:443",
	"[::ffff:192.0.2.1]:80": "192.0.2.1:80", "::ffff:10.0.0.0/104": "10.0.0.0/8",
}

var mistakes = map[string]string{
	"": "empty", "*.": "empty", ".example.org": "starts with a dot", "example.org..": "two in a row", "a b.org": "contains ' '", "a\x00.org": "contains",
	"https://example.org": "URL", "example.org/path": "no path", "user@example.org": "contains '@'", "\xff.org": "UTF-8", "a\u200d.org": "international",
	"*example.org": "star", "a.*.org": "star", "**.example.org": "star",
	"example.org:0": "port", "example.org:65536": "port", "example.org:": "port", "example.org:https": "port",
	"0x7f.1": "ends in a number", "2130706433": "ends in a number", "127.1": "ends in a number", "010.0.0.1": "ends in a number",
	"0X7F000001": "ends in a number", "*.0.2.1": "ends in a number", "192.0.2.1.": "ends in a number", "１２７.0.0.1": "ends in a number",
	"10.0.0.1/8": "write 10.0.0.0/8 or 10.0.0.1", "10.0.0.0/33": "from 0 to 32", "fe80::1%eth0": "zone", "[example.org]": "no address",
	strings.Repeat("a", 64) + ".org": "longer than 63", strings.Repeat("a.", 127) + "org": "longer than 253",
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if got, err := hosts.Parse(text); err != nil || got.String() != want {
			t.Errorf("%q is %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range mistakes {
		if got, err := hosts.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is %q, %v; want an error with %q", text, got, err, want)
		}
	}
}

// A pattern is spelled in one way, matches its own example, and covers only what it matches.
func FuzzParse(f *testing.F) {
	for _, texts := range []map[string]string{spellings, mistakes} {
		for text := range texts {
			f.Add(text, "*.example.org")
		}
	}
	f.Fuzz(func(t *testing.T, text, otherText string) {
		if name, err := hosts.Normalize(text); err == nil {
			again, _ := hosts.Normalize(name)
			if _, notAddress := netip.ParseAddr(name); again != name || notAddress == nil {
				t.Fatalf("%q is normalized to %q, and then to %q", text, name, again)
			}
		}
		pattern, err := hosts.Parse(text)
		if err != nil {
			return
		}
		if again, err := hosts.Parse(pattern.String()); err != nil || again != pattern {
			t.Fatalf("%q is written as %q, which is read as %q, %v", text, pattern, again, err)
		}
		if !pattern.Matches(pattern.Example(9)) || !pattern.Covers(pattern) {
			t.Fatalf("%q does not match itself", pattern)
		}
		if other, _ := hosts.Parse(otherText); other.Covers(pattern) && !other.Matches(pattern.Example(9)) {
			t.Fatalf("%q covers %q, and does not match its example", other, pattern)
		}
	})
}
