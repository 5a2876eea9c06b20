package apps

import (
	"os"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// compileForMacOS compiles what a run would give to sandwitness-exec.
func compileForMacOS(t *testing.T, p *Profile, flags string) *format.Policy {
	t.Helper()
	home := t.TempDir()
	t.Chdir(t.TempDir())
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "SANDWITNESS_HOME", "TMPDIR"} {
		t.Setenv(name, home)
	}
	o := Options{Program: "true", Rules: []string{"(allow sysctl-read)"}}
	if _, err := o.Parse(strings.Fields(flags)); err != nil {
		t.Fatal(err)
	}
	launch, err := p.Launch(o, nil, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")})
	if err != nil {
		t.Fatal(err)
	}
	defer launch.Abandon()
	env := format.Environment{OS: "macos", Params: map[string]string{}}
	var added []sbpl.Source
	for i, value := range launch.Args[1:] {
		switch name, text, _ := strings.Cut(value, "="); launch.Args[i] {
		case "-D":
			env.Params[name] = text
		case "--add-rules":
			added = append(added, sbpl.Source{Name: name, Text: []byte(text)})
		}
	}
	compiled, err := load.WithRules(load.Text(load.CommandLine, launch.Args[1]), env, added)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestBuiltinsWithEveryFlagSuitMacOS(t *testing.T) {
	const flags = "--allow /srv/a --allow-read /srv/b --allow-write /srv/c --allow-exec /srv/d --allow-port 8080 " +
		"--deny-host b.test --pass-env A --keep-env B --log log "
	profiles, err := readBuiltins()
	if err != nil || len(profiles) == 0 {
		t.Fatal(profiles, err)
	}
	for _, p := range profiles {
		network := "--no-network" // It is refused beside --allow-host.
		if p.Name == "curl" {
			network = "--allow-host a.test"
		}
		t.Run(p.Name, func(t *testing.T) {
			for _, warning := range compileForMacOS(t, p, flags+network).Diagnostics {
				t.Error(warning)
			}
		})
	}
}

// The model cannot be asked about one ioctl, so this looks for the rule.
func TestTypingIntoTheTerminalIsDeniedOnMacOS(t *testing.T) {
	p, err := Library{}.Find("builtin:agent")
	if err != nil {
		t.Fatal(err)
	}
	var last *policy.Rule
	for _, rule := range compileForMacOS(t, p, "").Model.Rules() {
		if rule.Operation == "file-ioctl" && strings.Contains(string(syntax.Filter(rule.Filter)), "2147578994") { // _IOW('t', 114, char)
			last = rule
		}
	}
	if last == nil || last.Verdict != policy.Deny {
		t.Errorf("the rule for TIOCSTI is %+v", last)
	}
}
