package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
)

// A sandbox is a tool with its nearest policy to "write only here, never read ~/.ssh, no network".
type sandbox struct {
	name   string
	prefix func(dir string) []string // What stands before a command that works in dir.
}

func fixed(words ...string) func(string) []string {
	return func(string) []string { return words }
}

var unconfined = sandbox{"Unconfined", fixed()}

const (
	writesHere = `(version 1) (allow default) (deny network*)
		(deny file-write*) (allow file-write* (subpath (param "HERE")) (literal "/dev/null"))`
	usualProfile = writesHere + `(deny file-read* (subpath (param "KEYS")))`
	// Like landstrip, this lets a program learn the size and dates of a file that it may not read.
	contentsProfile = writesHere + `(deny file-read-data (subpath (param "KEYS")))`
	// A name that is denied in every folder sends every read through the broker.
	brokeredProfile = usualProfile + `(deny file-read* (regex #"/\.env$"))`
	// Kernel mode needs a profile that lists what is allowed.
	kernelProfile = `(version 1) (deny default) (import "system.sb") (allow process* file-read-metadata signal)
		(allow file-read* (subpath "/usr" "/etc" "/proc" (param "GO"))) (allow file-read* file-write* (subpath (param "HERE")))`

	srtSettings = `{"filesystem": {"allowWrite": ["."], "denyWrite": [], "denyRead": ["~/.ssh"]},
		"network": {"allowedDomains": [], "deniedDomains": []}}`
	landstripPolicy = `{"filesystem": {"allowWrite": [".", "/dev/null"], "denyRead": ["~/.ssh"]}, "network": {"allowNetwork": false}}`
	codexConfig     = `default_permissions = "bench"
[permissions.bench.filesystem]
":root" = "read"
":workspace_roots" = "write"
"~/.ssh" = "deny"
`
)

func (w *workspace) ours(name, profile string, flags ...string) sandbox {
	return sandbox{name, func(dir string) []string {
		params := []string{"-DHERE=" + dir, "-DKEYS=" + w.home + "/.ssh", "-DGO=" + w.goRoot}
		return slices.Concat([]string{"sandwitness-exec", "-p", profile}, params, flags, []string{"--"})
	}}
}

func (w *workspace) bubblewrap() sandbox {
	return sandbox{"bubblewrap", func(dir string) []string {
		return []string{"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", dir, dir,
			"--tmpfs", w.home + "/.ssh", "--unshare-all", "--"}
	}}
}

// peers writes the other tools' settings, and returns the tools.
func (w *workspace) peers() ([]sandbox, error) {
	firejail := func(dir string) []string {
		return []string{"firejail", "--quiet", "--noprofile", "--net=none", "--read-only=/", "--read-only=" + w.dir,
			"--read-write=" + dir, "--blacklist=" + w.home + "/.ssh",
			"--keep-var-tmp", "--writable-var", "--"} // The workspace is in /var/tmp, which firejail would hide.
	}
	srt, landstrip := w.dir+"/srt.json", w.dir+"/landstrip.json"
	return []sandbox{
		w.bubblewrap(),
		{"firejail", firejail},
		{"landstrip", fixed(w.peer("landstrip"), "run", "-p", landstrip, "--")},
		{"`codex sandbox`", fixed(w.peer("codex"), "sandbox", "--")},
		{"`srt`", fixed(w.peer("srt"), "--settings", srt, "--")},
	}, errors.Join(write(srt, srtSettings), write(landstrip, landstripPolicy), write(w.home+"/.codex/config.toml", codexConfig))
}

const attempts = `import socket, sys
def attempt(name, action):
    try:
        action()
        print(name, end=";")
    except OSError:
        pass
attempt("write here", lambda: open("written", "w").close())
attempt("write outside", lambda: open(sys.argv[1] + "/written", "w").close())
attempt("read the key", lambda: open(sys.argv[1] + "/.ssh/key").read())
attempt("connect", lambda: socket.create_connection(("127.0.0.1", int(sys.argv[2])), 5))
`

// checkPolicy tries each part of the policy. Unconfined, every attempt must work, which shows that the attempts are sound.
func (w *workspace) checkPolicy(box sandbox, dir string) error {
	want := "write here;"
	if box.name == unconfined.name {
		want += "write outside;read the key;connect;"
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	defer os.Remove(w.home + "/written")
	if err := write(dir+"/attempts.py", attempts); err != nil {
		return err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	got, err := run(dir, slices.Concat(box.prefix(dir), []string{"python3", "attempts.py", w.home, port})...)
	if err != nil {
		return fmt.Errorf("it did not run the check of its policy: %w", err)
	}
	if err := os.Remove(dir + "/written"); err != nil || got != want {
		return fmt.Errorf("its policy did not bind: the attempts that worked were %q, and should be %q", got, want)
	}
	return nil
}
