package summary

import (
	"fmt"
	"io/fs"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

const mainPID = 1

// files is a made-up machine, on which ~/.aws is a link.
var files = fstest.MapFS{
	"home/me/.ssh/work":           {},
	"home/me/.aws":                {Mode: fs.ModeSymlink, Data: []byte("dotfiles/cloud")},
	"home/me/dotfiles/cloud/keys": {},
	"home/me/src/other/api/.env":  {},
	"home/me/src/other/.git/HEAD": {},
	"home/me/data/a":              {},
}

func lookup(name string) (policy.Vnode, string, error) {
	name = "." + strings.TrimSuffix(name, "/")
	name = strings.TrimPrefix(name, "./")
	info, err := files.Lstat(name)
	switch {
	case err != nil:
		return 0, "", err
	case info.IsDir():
		return policy.Directory, "", nil
	case info.Mode() == fs.ModeSymlink:
		return policy.Symlink, string(files[name].Data), nil
	}
	return policy.RegularFile, "", nil
}

// newTally is for "app run" under a profile that denies everything.
func newTally(t *testing.T, command ...string) *Tally {
	t.Helper()
	compiled, err := load.Compile(load.Text("test.sb", "(version 1) (deny default)"), format.Environment{})
	if err != nil {
		t.Fatal(err)
	}
	return New(Run{
		Name: "exec", Command: command, Advice: Flags, ToldOnSuccess: true, Policy: compiled.Model,
		Home: "/home/me", Dir: "/home/me/src/project", SearchPath: []string{"/home/me/bin"},
		Lookup: lookup, ReadDir: func(name string) ([]fs.DirEntry, error) { return files.ReadDir(name[1:]) },
		IsProxy: func(netip.AddrPort) bool { return false },
	})
}

func (t *Tally) deny(denials ...Denial) *Tally {
	for _, d := range denials {
		decision := t.run.Policy.Judge(d.Action, &d.Subject)
		d.Operation, d.Rule = decision.Operation, decision.Rule
		t.Add(d)
	}
	return t
}

func (t *Tally) failure() string { return strings.Join(t.Failure(mainPID), "\n") + "\n" }

func on(action policy.Action, vnode policy.Vnode, name string) Denial {
	return Denial{Action: action, Subject: policy.Subject{Path: strings.Replace(name, "~", "/home/me", 1), Vnode: vnode}}
}

func read(name string) Denial   { return on(policy.Read, policy.RegularFile, name) }
func list(name string) Denial   { return on(policy.Read, policy.Directory, name) }
func create(name string) Denial { return on(policy.Create, policy.RegularFile, name) }
func dial(name string) Denial   { return on(policy.Connect, policy.SocketFile, name) }

func connect(address string) Denial {
	socket := &policy.Socket{Domain: "AF_INET", Type: "SOCK_STREAM", Remote: netip.MustParseAddrPort(address)}
	return Denial{Action: policy.Connect, Subject: policy.Subject{Socket: socket}}
}

func TestEachCauseGetsOneSuggestion(t *testing.T) {
	for want, denials := range map[string][]Denial{
		"--allow-read /home/me/data/a":                                {read("~/data/a"), read("~/data/a")},
		"--allow-read /home/me/data":                                  {read("~/data/a"), read("~/data/b")},
		"--allow-read /home/me/a|--allow-read /home/me/b":             {read("~/b"), read("~/a")},
		"--allow-read /etc/a|--allow-read /etc/b":                     {read("/etc/b"), read("/etc/a")},
		"--allow-read /home/me/src/a/x|--allow-read /home/me/src/b/x": {read("~/src/b/x"), read("~/src/a/x")},
		"--allow /home/me/.cache/tool":                                {create("~/.cache/tool/a/1"), create("~/.cache/tool/b/2")},
		"--allow /home/me/.cache/a|--allow /home/me/.cache/b":         {create("~/.cache/b"), create("~/.cache/a")},
		"--allow /srv/out":                                            {create("/srv/out/tmp123")},
		"--allow-exec /opt/tool/run":                                  {on(policy.Exec, policy.RegularFile, "/opt/tool/run")},
		"--allow-port 5432":                                           {connect("127.0.0.1:5432"), connect("[::1]:5432")},
		`--rule '(allow network-outbound (remote tcp "*:22"))'`:       {connect("192.0.2.1:22"), connect("192.0.2.2:22")},
		`--rule '(allow file-read* (literal "/"))'`:                   {list("/")},
	} {
		var got []string
		for _, line := range newTally(t).deny(denials...).Failure(mainPID) {
			if _, step, found := strings.Cut(line, "to allow it, add "); found {
				got = append(got, step)
			}
		}
		if strings.Join(got, "|") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestAMissingWideFolderIsNotGranted(t *testing.T) {
	got := newTally(t).deny(on(policy.Create, policy.Directory, "~/.config")).failure()
	if !strings.HasSuffix(got, "to allow it, first run mkdir /home/me/.config\n") {
		t.Error(got)
	}
}

func TestProbesAreOnlyCounted(t *testing.T) {
	probes := []Denial{
		dial("/run/nscd/socket"), read("/proc/77/stat"), list("/sys/devices"), read("/etc/inputrc"), read("~/.bashrc"),
		on(policy.Lookup, 0, "~/missing"), create("/usr/lib/python3/__pycache__/a.pyc"),
		create("~/.config/go/telemetry/local"), read("~/.config/go/telemetry/local/weekends"), create("/proc/self/coredump_filter"),
		{Action: policy.SystemSocket, Subject: policy.Subject{Socket: &policy.Socket{Domain: "AF_ROUTE"}}},
	}
	tally := newTally(t).deny(probes...)
	if got := tally.failure(); got != "exec: nothing was denied but 11 routine probes, which --log FILE would list\n" {
		t.Error(got)
	}
	if got := tally.deny(read("~/data/a")).failure(); !strings.Contains(got, "after a denial") || !strings.Contains(got, "Not shown: 11 routine probes") {
		t.Error(got)
	}
	if got := newTally(t, "cat", "/etc/inputrc").deny(probes...).failure(); !strings.Contains(got, "--allow-read /etc/inputrc") {
		t.Errorf("a file that was asked for is no probe: %s", got)
	}
}

func TestTheLikelyCauseIsFirst(t *testing.T) {
	late, own := read("~/likely"), read("~/likely")
	late.Time, own.PID = time.Time{}.Add(time.Minute), mainPID
	for name, denials := range map[string][]Denial{
		"the later":                     {read("~/a"), read("~/likely")},
		"a write over a read":           {create("~/likely"), read("~/a")},
		"a late read over an old write": {create("~/a"), late},
		"the process that failed":       {own, read("~/a")},
		"a user's over the system's":    {read("~/likely"), read("/etc/a")},
	} {
		if lines := newTally(t).deny(denials...).Failure(mainPID); !strings.HasSuffix(lines[1], "/likely") {
			t.Errorf("%s: %q", name, lines)
		}
	}
}

func TestAnotherSandboxComesBeforeItsSymptoms(t *testing.T) {
	tally := newTally(t)
	tally.Add(Denial{Operation: "system-call", Subject: policy.Subject{NameKind: "call-name", Name: "clone"}})
	tally.deny(create("~/a"))
	for _, lines := range [][]string{tally.Failure(mainPID), tally.Success()} {
		if !strings.HasSuffix(lines[1], "system-call clone") {
			t.Errorf("%q", lines)
		}
	}
}

func TestSuccessIsToldOnlyWhatMatters(t *testing.T) {
	tally := newTally(t).deny(read("/proc/stat"), read("/etc/tool.conf"), read("~/.netrc"), list("~/src"))
	if got := tally.Success(); got != nil {
		t.Errorf("%q", got)
	}
	if got := tally.deny(read("~/.gitignore_global")).Success(); len(got) != 4 || !strings.HasSuffix(got[3], "--allow-read /home/me/.gitignore_global") {
		t.Errorf("%q", got)
	}
}

func TestSortingAddressesIsNotToldAfterSuccess(t *testing.T) {
	denial, run := connect("127.0.0.1:8000"), &Run{}
	denial.Rule = &policy.Rule{}
	if got := run.weigh(&denial); got != major {
		t.Errorf("a connection weighs %d", got)
	}
	if denial.Subject.Socket.Type = "SOCK_DGRAM"; run.weigh(&denial) != minor {
		t.Errorf("a datagram weighs %d", run.weigh(&denial))
	}
}

func TestDangersAreNamed(t *testing.T) {
	for _, c := range []struct {
		denial Denial
		want   string
	}{
		{read("~/.ssh/work"), "your SSH private keys"},
		{read("~/dotfiles/cloud/keys"), "your cloud credentials"},
		{list("~/dotfiles"), "your cloud credentials"},
		{list("~/src/other"), "a .env file, which often holds secrets"},
		{create("~/src/other/new"), "a .env file, which often holds secrets; git's hooks or settings, which run commands later"},
		{create("~/.gitconfig.lock"), "git's hooks or settings, which run commands later"},
		{create("~/.zshrc"), "your shell's start-up files, which run commands later"},
		{create("~/bin/ls"), "programs on your PATH, which you run later"},
		{dial("/run/docker.sock"), "a container engine's socket, which gives control of this machine"},
		{dial("/tmp/ssh-abc/agent.12"), "your SSH agent, which logs in with your keys"},
		{dial("/run/unknown"), "a socket whose server acts outside the sandbox"},
		{connect("127.0.0.1:2375"), "Docker's port, which gives control of its machine"},
		{read("~/.gitconfig"), ""},
		{create("~/data/new"), ""},
	} {
		_, got, _ := strings.Cut(newTally(t).deny(c.denial).failure(), "careful: allowing it opens ")
		if got, _, _ = strings.Cut(got, "\n"); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.denial.Subject, got, c.want)
		}
	}
}

func TestAMillionDenialsAreKeptInBoundedMemory(t *testing.T) {
	tally := newTally(t).deny(create("~/likely"))
	for i := range 1_000_000 {
		// Every tenth has a cause of its own.
		name := fmt.Sprint("/srv/data/", i)
		if i%10 == 0 {
			name = fmt.Sprint("/srv/", i)
		}
		tally.deny(read(name))
	}
	if len(tally.causes) > maxCauses {
		t.Errorf("it keeps %d causes", len(tally.causes))
	}
	for _, c := range tally.causes {
		if len(c.paths) > maxPaths+1 {
			t.Errorf("it keeps %d paths in %s", len(c.paths), c.folder)
		}
	}
	if lines := tally.Failure(mainPID); !strings.Contains(lines[0], "1000001 denials") || !strings.HasSuffix(lines[1], "/likely") {
		t.Errorf("%q", lines)
	}
}
