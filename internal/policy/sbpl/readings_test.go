package sbpl_test

import (
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

func TestVerdictsThatDependOnTheSystem(t *testing.T) {
	const (
		serve     = `(allow network-inbound (local ip "localhost:*"))`
		allowHere = `(allow network-outbound (remote ip "localhost:*"))`
		denyHere  = `(allow default) (deny network-outbound (remote ip "localhost:*"))`
		data      = "/System/Volumes/Data"
	)
	for _, row := range []struct{ rules, operation, target, macos, linux string }{
		{serve, "network-inbound", "[::]:80", "unknown", "allow"},
		{`(allow network-inbound (local ip "*:*"))`, "network-inbound", "[::]:80", "allow", "allow"},
		{allowHere, "network-outbound", "127.0.0.2:80", "deny", "deny"},
		{denyHere, "network-outbound", "127.0.0.2:80", "allow", "deny"},
		{`(allow file-read* (subpath "/private"))`, "file-read-data", data + "/private/f", "allow", "deny"},
		{`(allow file-read* (subpath "/Users"))`, "file-read-data", data + "/Users/f", "unknown", "deny"},
		{`(allow file-read* (subpath "/Users" "/System"))`, "file-read-data", data + "/Users/f", "allow", "allow"},
		{`(allow file-read* (subpath "/System"))`, "file-read-data", data + "/other", "allow", "allow"},
		{"(allow file-read* (subpath \"/caf\u00e9\"))", "file-read-data", "/cafe\u0301", "allow", "deny"},
		{`(deny signal)`, "signal", "self", "allow", "allow"},
		{`(deny signal)`, "signal", "child", "deny", "deny"},
		{`(deny signal (target self))`, "signal", "self", "deny", "deny"},
	} {
		for system, want := range map[string]string{"macos": row.macos, "linux": row.linux} {
			profile := compile(t, "(version 1)"+row.rules, sbpl.Options{OS: system})
			if got := decide(t, profile, row.operation, "", row.target); got.Verdict.String() != want {
				t.Errorf("on %s, %s of %s under %s: got %v, want %s", system, row.operation, row.target, row.rules, got.Verdict, want)
			}
		}
	}
}
