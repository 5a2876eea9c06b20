package setup

import (
	"strings"
	"testing"
)

func TestCredentialsInSettingsAreSeen(t *testing.T) {
	for text, want := range map[string]bool{
		`npmAuthToken: abc`:                true,
		`# token = "old"`:                  true,
		`"//corp.test/:_authToken" "abc"`:  true,
		`url = "https://abc@corp.test/"`:   true,
		`  - https://corp.test/t/abc/main`: true,
		`registry "https://corp.test/@a"`:  false,
		`keyring-provider = "subprocess"`:  false,
		"npmAlwaysAuth: true\nnodejs 22.1": false,
	} {
		if got := holdsCredential(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestLaterPipFilesWin(t *testing.T) {
	settings := pipSettings{}
	settings.read("[global]\ntimeout: 1\nfind_links =\n    /a\n    # not this\n    /b\n[install]\nuser = no\n")
	settings.read("[global]\n  Timeout = 2\n  token = abc\n")
	if got, want := settings.String(), "[global]\nfind-links = \n /a\n /b\ntimeout = 2\n[install]\nuser = no\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzSettingsLoseTheirTokens(f *testing.F) {
	f.Add("[global]\na = b\n  c\n")
	f.Add(" x\n=\n[\n; c\r")
	f.Fuzz(func(t *testing.T, before string) {
		if strings.Contains(before, "SECRET") {
			t.Skip()
		}
		text := before + "\n[s]\n//corp.test/:_authToken=SECRET\n_auth = SECRET\nregistry=https://me:SECRET@corp.test/\n"
		pip := pipSettings{}
		pip.read(withoutLogin(before + "\n[s]\npassword = SECRET\nindex-url = https://SECRET@corp.test/\n"))
		if kept, _ := plainSettings(text); strings.Contains(kept+pip.String(), "SECRET") {
			t.Errorf("kept %q and %q", kept, pip)
		}
	})
}
