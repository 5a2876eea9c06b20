package remote

import (
	"slices"
	"testing"
)

func TestHostsStayText(t *testing.T) {
	for host, want := range map[string][]string{
		"ssh://mac":                   {"--", "mac", "'sandwitness' serve-runner"},
		"ssh://me@[::1]:2222/opt/a'b": {"-l", "me", "-p", "2222", "--", "::1", `'/opt/a'\''b' serve-runner`},
		"ssh://mac/~/bin/sw":          {"--", "mac", "'./bin/sw' serve-runner"},
	} {
		got, err := sshArguments(host, "")
		if err != nil || !slices.Equal(got[len(got)-len(want):], want) {
			t.Errorf("%s: got %q, %v", host, got, err)
		}
	}
	for _, host := range []string{
		"mac", "http://mac", "ssh://", "ssh://-v", "ssh://-v@mac", "ssh://@mac", "ssh://a;b", "ssh://$(a)@mac",
		"ssh://me:secret@mac", "ssh://mac:0", "ssh://mac:65536", "ssh://mac?a", "ssh://mac/a%0Ab",
	} {
		if CheckHost(host) == nil {
			t.Errorf("%s was accepted", host)
		}
	}
}
