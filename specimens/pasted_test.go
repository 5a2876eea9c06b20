package specimens_test

import (
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/specimens"
)

func TestLookAlikesAreNamed(t *testing.T) {
	const params = "policy:\n  source: x\n  params:\n"
	for _, test := range []struct{ name, text, want string }{
		{"s.yaml", params + "    DIR: “/srv”", "s.yaml:4:10: smart quote “ (U+201C)"},
		{"s.yaml", params + "    DIR: ‘/srv’", "s.yaml:4:10: smart quote ‘ (U+2018)"},
		{"s.yaml", params + "    DIR: /srv\u00a0", "s.yaml:4:10: invisible character U+00A0 at the end"},
		{"s.yaml", params + "    DIR: \u200b/srv", "s.yaml:4:10: invisible character U+200B"},
		{"s.yaml", params + "    \u00a0DIR: /srv", "s.yaml:4:5: invisible character U+00A0"},
		{"s.yaml", params + "    DIR:\u00a0/srv\n    N: 1", "s.yaml:4:9: invisible character U+00A0"},
		{"s.json", `{"policy": “x”}`, "s.json:1:12: smart quote “ (U+201C)"},
		{"s.json", "{\n\u00a0\"policy\": 1}", "s.json:2:1: invisible character U+00A0"},
	} {
		if _, err := specimens.Parse(test.name, []byte(test.text), ""); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func TestParamsKeepTheirSpelling(t *testing.T) {
	for written, want := range map[string]string{
		"8080": "8080", "1.10": "1.10", "010": "010", "1e3": "1e3", "yes": "yes", "True": "True", "2024-01-02": "2024-01-02",
		`"“/srv”"`: "“/srv”", "'/srv\u00a0'": "/srv\u00a0", "/Ann’s “best”": "/Ann’s “best”", "/a\u00a0b \t": "/a\u00a0b",
	} {
		policy, err := specimens.ParsePolicy("p.yaml", []byte("source: x\r\nparams:\r\n  P: "+written+"\r\n"), "")
		if got := policy.GetParams()["P"]; err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", written, got, err, want)
		}
	}
}
