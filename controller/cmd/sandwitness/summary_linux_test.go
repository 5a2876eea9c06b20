package main

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

func TestAppRunSuggestsAFlagThatWorksWhenPasted(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port

	const hostile = `"it's, \"\$(touch planted)\" \\ *"`
	for name, c := range map[string]struct{ setUp, script, want string }{
		"a folder to read":   {`touch ~/data/a ~/data/b`, `cat ~/data/a ~/data/b`, "add --allow-read "},
		"a folder to write":  {``, `f=$(mktemp ~/data/XXXXXX) && mv $f ~/data/a && cat ~/data/a`, "add --allow "},
		"a program":          {`cp /bin/true ~/data`, `~/data/true`, "add --allow-exec "},
		"a hostile name":     {`touch ~/data/` + hostile + `; ln -s ~/data/* link`, `cat link`, "add --allow-read '"},
		"an unprintable one": {"touch ~/data/" + hostile + "'\x1b[2J\n\xff'; ln -s ~/data/* link", `cat link`, "add --rule '"},
		"a key":              {`mkdir ~/.ssh; touch ~/.ssh/work`, `cat ~/.ssh/work`, "opens your SSH private keys"},
		"a .env file":        {`touch .env`, `cat .env`, "opens a .env file"},
		"a port":             {fmt.Sprintf(`echo 'exec 3<>/dev/tcp/127.0.0.1/%d' >dial`, port), `bash dial`, fmt.Sprint("add --allow-port ", port)},
	} {
		t.Run(name, func(t *testing.T) {
			sh := homeShell(t, "home")
			sh(`mkdir data project tmp; cd project; ` + c.setUp)
			run := func(flags string) string {
				return sh(`cd project; TMPDIR=~/tmp sandwitness app run --no-network ` + flags + ` agent -- sh -c 'exec 9>&2 2>&-; ` + c.script + `' && echo worked; test ! -e planted`)
			}
			summary := run("")
			_, flags, _ := strings.Cut(summary, "to allow it, add ")
			flags, _, _ = strings.Cut(flags, "\n")
			if !strings.Contains(summary, c.want) || strings.Count(summary, "to allow it") != 1 || strings.Contains(summary, "-p:") {
				t.Fatalf("want one suggestion and %q:\n%s", c.want, summary)
			}
			if got := run(flags); got != "worked\n" {
				t.Errorf("with %s:\n%s", flags, got)
			}
		})
	}
}

func TestAppRunSuggestsNoFlagThatWouldLose(t *testing.T) {
	sh := homeShell(t, "home")
	sh(`echo '(version 1) (allow default)' >p.sb; touch file`)
	for arguments, want := range map[string]string{
		`-- sh -c 'echo >>p.sb'`:                                  "make that change outside the sandbox",
		`--rule '(deny file-read* (regex "/file$"))' -- cat file`: "run it without that --rule",
	} {
		flags, command, _ := strings.Cut(arguments, "-- ")
		if got := sh("! sandwitness app run " + flags + " ./p.sb -- " + command); !strings.Contains(got, "to allow it, "+want) {
			t.Errorf("%s: %s", arguments, got)
		}
	}
}

func TestAppRunTellsOfADenialThatMattersAfterSuccess(t *testing.T) {
	sh := homeShell(t, "home")
	sh(`mkdir project tmp; touch ignored .inputrc`)
	const run = `cd project; TMPDIR=~/tmp sandwitness app run agent -- sh -c `
	if got := sh(run + `'cat ~/ignored || true'`); !strings.Contains(got, "the program succeeded, but") || !strings.Contains(got, "denied by builtin:") {
		t.Error(got)
	}
	if got := sh(run + `'cat ~/.inputrc /proc/1/environ 2>/dev/null || true'`); got != "" {
		t.Errorf("probes gave %s", got)
	}
}
