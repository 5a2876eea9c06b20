package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// An sshHost is a loopback port at which real sshd processes answer, and a client set up for it.
type sshHost struct {
	t        *testing.T
	dir, url string
	listener net.Listener
	// daemons yields the sshd of each connection.
	daemons chan *os.Process
}

func (h *sshHost) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *sshHost) at(name string) string { return filepath.Join(h.dir, name) }

func (h *sshHost) sh(script string) {
	h.t.Helper()
	shell := exec.CommandContext(h.t.Context(), "sh", "-ec", script)
	shell.Dir = h.dir
	shell.Env = append(os.Environ(), "BIN="+testenv.Bin(h.t), "SANDWITNESS_HOME="+h.at("far"))
	shell.Env = append(shell.Env, h.account()...)
	if output, err := shell.CombinedOutput(); err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// account makes up a user, as OpenSSH will not work without a passwd entry.
func (h *sshHost) account() []string {
	return []string{"LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_PASSWD=" + h.at("passwd"), "NSS_WRAPPER_GROUP=" + h.at("group")}
}

func newSSHHost(t *testing.T) *sshHost {
	t.Helper()
	ssh, sshd := testenv.Program(t, "ssh"), testenv.Program(t, "/usr/sbin/sshd")
	if found, _ := filepath.Glob("/usr/lib/*/libnss_wrapper.so"); found == nil {
		testenv.Missing(t, "libnss-wrapper is not installed")
	}
	h := &sshHost{t: t, dir: testenv.Dir(t), daemons: make(chan *os.Process, 16)}
	// Root's sshd needs a directory of the system's, so it runs as an ordinary user.
	uid, gid, attributes := os.Getuid(), os.Getgid(), &syscall.SysProcAttr{}
	if uid == 0 {
		uid, gid = 54321, 54321
		attributes.Credential = &syscall.Credential{Uid: 54321, Gid: 54321}
	}
	for name, text := range map[string]string{
		"passwd": fmt.Sprintf("tester:x:%d:%d::%s:/bin/sh\nroot:x:0:0::%[3]s:/bin/sh\n", uid, gid, h.dir),
		"group":  fmt.Sprintf("tester:x:%d:\n", gid),
		"sshd_config": fmt.Sprintf("HostKey %s/hostkey\nAuthorizedKeysFile key.pub\nStrictModes no\nPermitUserRC no\n"+
			"SetEnv SANDWITNESS_HOME=%[1]s/far PATH=%[1]s/bin:/usr/bin:/bin\nForceCommand echo Welcome; eval \"$SSH_ORIGINAL_COMMAND\"\n", h.dir),
		"config":  fmt.Sprintf("IdentityFile %s/key\nIdentityAgent none\nUserKnownHostsFile %[1]s/known\nStrictHostKeyChecking accept-new\n", h.dir),
		"wrapper": fmt.Sprintf("#!/bin/sh\nexec env %s %s -F %s/config \"$@\"\n", strings.Join(h.account(), " "), ssh, h.dir),
		"ok.yaml": `{policy: {source: '(version 1) (allow default) (deny file-read-data (literal "/etc/passwd"))'},
  probe_plan: [{open_read: /etc/passwd, expect: deny}, {open_read: /etc/group, expect: allow}]}`,
		"hang.yaml": `{policy: {source: '(version 1) (allow default)'},
  probe_plan: [{spawn: /bin/sh, args: [-c, 'touch ${WORK}/up; exec sleep 60']}]}`,
	} {
		h.must(os.WriteFile(h.at(name), []byte(text), 0o600))
	}
	h.sh(`for key in key hostkey; do ssh-keygen -q -t ed25519 -N '' -f $key; done
		mkdir bin client; install wrapper client/ssh; cp "$BIN/sandwitness" "$BIN/sandwitness-runner-standard" bin`)
	h.sh(fmt.Sprintf("chown -R %d:%d .", uid, gid))

	var err error
	h.listener, err = net.Listen("tcp", "127.0.0.1:0")
	h.must(err)
	t.Cleanup(func() { h.listener.Close() })
	h.url = "ssh://tester@" + h.listener.Addr().String()
	go func() {
		for {
			conn, err := h.listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File() // Without it sshd fails, and so does the test.
			daemon := exec.CommandContext(t.Context(), sshd, "-i", "-f", h.at("sshd_config"), "-E", h.at("log"))
			daemon.Stdin, daemon.Stdout, daemon.Env, daemon.SysProcAttr = socket, socket, h.account(), attributes
			if daemon.Start() == nil {
				h.daemons <- daemon.Process
				go func() { _ = daemon.Wait() }()
			}
			socket.Close()
			conn.Close()
		}
	}()
	return h
}

// start begins a run, and returns a function that waits for the outcome, with words in its error.
func (h *sshHost) start(arguments ...string) func(want envelope.Outcome, words string) *evidence.Run {
	run := exec.CommandContext(h.t.Context(), filepath.Join(testenv.Bin(h.t), "sandwitness"), append([]string{"run", "--timeout-ms=50000"}, arguments...)...)
	var output bytes.Buffer
	run.Dir, run.Stdout = h.dir, &output
	run.Env = []string{"PATH=" + h.at("client") + ":" + os.Getenv("PATH"), "HOME=" + h.at("client")}
	h.must(run.Start())
	return func(want envelope.Outcome, words string) *evidence.Run {
		h.t.Helper()
		_ = run.Wait() // The envelope says how it ended.
		var got evidence.Envelope
		h.must(json.Unmarshal(output.Bytes(), &got))
		if got.Result.Outcome != want || !strings.Contains(string(got.Result.Error), words) {
			log, _ := os.ReadFile(h.at("log"))
			h.t.Fatalf("%q: got %+v, want %s with %q\n%s", arguments, got.Result, want, words, log)
		}
		return got.Data
	}
}

func (h *sshHost) await(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatal("gave up waiting for " + what)
		}
	}
}

func (h *sshHost) has(pattern string) bool {
	found, _ := filepath.Glob(h.at(pattern))
	return found != nil
}

func TestRemoteRunNamesItsHostAndKeepsNamesText(t *testing.T) {
	h := newSSHHost(t)
	run := h.start("--host", h.url, "--work-dir=work", "ok.yaml")(envelope.OK, "")
	if p := run.Provenance; string(p.Host) != h.url || p.Path != h.at("bin/sandwitness-runner-standard") || p.SHA256 == "" {
		t.Errorf("the provenance is %+v", p)
	}
	if !h.has("work") || h.has("work/*") {
		t.Error("${WORK} was not made and removed there")
	}
	const odd = `it's $(touch made); x`
	h.must(os.Symlink("bin/sandwitness", h.at(odd)))
	h.start("--host", h.url, "--remote-binary", "~/"+odd, "ok.yaml")(envelope.OK, "")
	h.start("--host", h.url, "--runner", odd, "ok.yaml")(envelope.NotFound, odd)
	h.start("--host", h.url+"/no/such/program", "ok.yaml")(envelope.RunnerFailed, "/no/such/program: not found")
	if h.has("made") {
		t.Error("a name was run as a command")
	}
}

func TestRemoteRunnerIsVerifiedThere(t *testing.T) {
	h := newSSHHost(t)
	h.sh(`PATH=$BIN:$PATH; cp bin/sandwitness-runner-standard mine; sandwitness key generate me; sandwitness trust add me
		sandwitness runner sign --bundle mine --identity me; sandwitness runner install --bundle mine --service-name mine
		chown -R --reference=. far`)
	run := h.start("--host", h.url, "--runner=mine", "ok.yaml")(envelope.OK, "")
	if !strings.HasPrefix(string(run.Provenance.Signer), "me ") {
		t.Errorf("the provenance is %+v", run.Provenance)
	}
	h.sh(`chown -R "$(id -u)" far; "$BIN/sandwitness" trust remove me; chown -R --reference=. far`)
	h.start("--host", h.url, "--runner=mine", "ok.yaml")(envelope.RunnerUntrusted, h.url)
}

// killSession kills an sshd and those that it forked, but not the command that they run.
func killSession(pid string) {
	name, _ := os.ReadFile("/proc/" + pid + "/comm")
	children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
	if number, err := strconv.Atoi(pid); err == nil && bytes.HasPrefix(name, []byte("sshd")) {
		_ = syscall.Kill(number, syscall.SIGKILL) // It may have followed its parent.
		for child := range strings.FieldsSeq(string(children)) {
			killSession(child)
		}
	}
}

func TestLostHostFailsAloneAndIsLeftClean(t *testing.T) {
	lost, kept := newSSHHost(t), newSSHHost(t)
	hung := lost.start("--host", lost.url, "--work-dir=work", "hang.yaml")
	lost.await("the step to start", func() bool { return lost.has("work/*/up") })
	other, local := kept.start("--host", kept.url, "ok.yaml"), kept.start("--host=local", "ok.yaml")
	lost.listener.Close()
	killSession(strconv.Itoa((<-lost.daemons).Pid))

	run := hung(envelope.RunnerFailed, "exit status 255")
	other(envelope.OK, "")
	local(envelope.OK, "")
	lost.await("the host to clean up", func() bool { return !lost.has("work/*") && syscall.Kill(run.Client.RunnerPID, 0) != nil })
	lost.start("--host", lost.url, "ok.yaml")(envelope.RunnerFailed, "Connection refused")
}

func TestRemoteSuiteSharesAConnectionAndOutlivesAHost(t *testing.T) {
	up, down := newSSHHost(t), newSSHHost(t)
	down.listener.Close()
	up.sh(`mkdir suite; for i in 1 2 3; do cp ok.yaml suite/$i.yaml; done
		HOME=$PWD/client PATH=$PWD/client:$PATH "$BIN/sandwitness" test -j1 --junit junit.xml suite \
			--host local --host ` + up.url + ` --host ` + down.url + ` || test $? = 1`)
	junit, err := os.ReadFile(up.at("junit.xml"))
	up.must(err)
	count := func(tag string) int { return bytes.Count(junit, []byte("<"+tag+" ")) }
	if count("testcase") != 9 || count("failure")+count("error") != 3 || len(up.daemons) != 1 {
		t.Errorf("%d connections gave:\n%s", len(up.daemons), junit)
	}
}

func TestReportsShowWhereHostsDisagree(t *testing.T) {
	h := newSSHHost(t)
	// Only the local home is named client.
	h.must(os.WriteFile(h.at("homes.yaml"), []byte(`{
  policy: {source: '(version 1) (allow default) (deny file-read-metadata (regex #"/client$"))'},
  probe_plan: [{step_id: alike, stat: /, expect: allow}, {step_id: unlike, stat: "${HOME}"}]}`), 0o600))
	h.sh(`HOME=$PWD/client PATH=$PWD/client:$PATH "$BIN/sandwitness" test --format text --html page.html homes.yaml \
		--host local --host ` + h.url + ` >terminal`)
	for _, name := range []string{"terminal", "page.html"} {
		report, err := os.ReadFile(h.at(name))
		h.must(err)
		text := regexp.MustCompile(`(<[^>]*>|\s)+`).ReplaceAllString(string(report), " ")
		if !regexp.MustCompile(`local .*` + regexp.QuoteMeta(h.url) + `.* alike allow allow unlike (hosts disagree deny allow|deny allow hosts disagree)`).MatchString(text) {
			t.Errorf("%s has no grid that marks the one step:\n%s", name, text)
		}
	}
}

func TestActorsRunOnARemoteHost(t *testing.T) {
	t.Parallel()
	h := newSSHHost(t)
	h.must(os.WriteFile(h.at("actors.yaml"), []byte(`{actors: [{actor_id: free, sandbox: {mode: unapplied}},
    {actor_id: held, sandbox: {mode: apply, policy: {source: (version 1) (deny default)}}}],
  phases: [{actor_id: free, actions: [{create: "${WORK}/note", expect: allow}]},
    {actor_id: held, after_termination: free, actions: [{open_read: "${WORK}/note", expect: deny}]}]}`), 0o600))
	h.start("--host", h.url, "actors.yaml")(envelope.OK, "")
}

func TestCopiesReachARemoteHost(t *testing.T) {
	t.Parallel()
	h := newSSHHost(t)
	// If the tests run as root, the host's user cannot read this folder.
	h.sh(`mkdir -m 700 project project/empty; printf '#!/bin/sh\necho ran' >project/tool; chmod 750 project/tool; ln -s tool project/link`)
	h.must(os.WriteFile(h.at("copy.yaml"), []byte(`{policy: {source: (version 1) (allow default)}, fixtures: {copy: {"${WORK}/repo": project}},
  probe_plan: [{run: test -d empty -a -L link && ./link, dir: repo, expect: {stdout: ^ran$, denials: []}}]}`), 0o600))
	h.start("--host", h.url, "copy.yaml")(envelope.OK, "")
	h.sh(`truncate -s 2G project/big`)
	h.start("--host", h.url, "copy.yaml")(envelope.BadRequest, "limit of 1 GiB")
}

func TestRemoteCellHasItsEntitlementsAndItsSystem(t *testing.T) {
	h := newSSHHost(t)
	h.must(os.WriteFile(h.at("cells.yaml"), []byte(`
policy: {source: '(version 1) (allow default) (deny file-read-data (require-all (literal "/etc/passwd") (require-entitlement "shy")))'}
matrix: {linux: {os: linux, entitlements: {shy: true}}, openbsd: {os: openbsd, entitlements: {shy: true}}}
probe_plan: [{open_read: /etc/passwd, expect: deny}, {open_read: /etc/group, expect: allow}]`), 0o600))
	for cell, want := range map[string]evidence.Fidelity{"linux": evidence.Emulated, "openbsd": evidence.Modelled} {
		run := h.start("--host", h.url, "--cell", cell, "cells.yaml")(envelope.OK, "")
		if run.Result.Fidelity != want || run.Provenance.Origin != evidence.ForCell {
			t.Errorf("%s: the fidelity is %s, and the provenance %+v", cell, run.Result.Fidelity, run.Provenance)
		}
	}
}
