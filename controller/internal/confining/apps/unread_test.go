package apps

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

func TestAProfileThatOnlyAMacCanRead(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "SANDWITNESS_HOME", "TMPDIR"} {
		t.Setenv(name, home)
	}
	defer func() { enforcingOS = host.OS() }()
	file := home + "/new.sb"
	for _, c := range []struct {
		system, text, flags string
		runs                bool
		want                string
	}{
		{"macos", "", "", true, `(subpath "` + file + `")`},
		{"macos", "", "--no-network", true, "mDNSResponder"},
		{"macos", "", "--allow /srv", false, "must keep the profile's denials"},
		{"macos", "(define deny allow)", "", false, "redefines deny"},
		{"linux", "", "", false, "unbound variable novelty"},
	} {
		enforcingOS = c.system
		if err := os.WriteFile(file, []byte("(version 1) (novelty) (allow default)"+c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := readProfile(given, file)
		if err != nil {
			t.Fatal(err)
		}
		o := Options{Program: "true"}
		if _, err := o.Parse(strings.Fields(c.flags)); err != nil {
			t.Fatal(err)
		}
		o.Params = map[string]string{"TMPDIR": home}
		var got string
		launch, err := p.Launch(o, nil, nil)
		if err != nil {
			got = err.Error()
		} else {
			got = strings.Join(launch.Args, " ")
		}
		if (err == nil) != c.runs || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestPatchRefusesAProfileThatNothingCompiles(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "SANDWITNESS_HOME", "TMPDIR"} {
		t.Setenv(name, home)
	}
	enforcingOS = "macos"
	defer func() { enforcingOS = host.OS() }()
	if err := os.WriteFile(home+"/new.sb", []byte("(version 1) (novelty) (allow default)"), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := readProfile(given, home+"/new.sb")
	if err != nil {
		t.Fatal(err)
	}
	for _, refusal := range []error{nil, errors.New("unbound variable")} {
		p.AskMacOS = func(*format.Policy) error { return refusal }
		if _, err := p.command(home+"/tool", home+"/tool", Options{}); !errors.Is(err, refusal) {
			t.Errorf("got %v, want %v", err, refusal)
		}
	}
}
