package apps

import (
	"maps"
	"strings"
	"testing"
)

func TestNpmrcGivesRegistriesWithoutLogins(t *testing.T) {
	text := "; registry=http://no.test/\r\n registry = http://me:pw@${host}/ # why\r\n\"@a:registry\"='http://a.test/#x'\n" +
		"#@b:registry=http://no.test/\n//a.test/:_authToken=x\n[section]\n@c:registry=http://no.test/\n"
	want := npmConfig{"registry": "http://HOST/", "@a:registry": "http://a.test/#x"}
	if got := parseNpmrc(text, strings.ToUpper).registries(); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzNpmrc(f *testing.F) {
	f.Add("registry=\"${A}\" ; x\n[a]\n")
	f.Fuzz(func(t *testing.T, text string) {
		for key := range parseNpmrc(text, strings.ToUpper) {
			if key == "" || strings.Contains(key, "\n") {
				t.Errorf("the key %q", key)
			}
		}
	})
}
