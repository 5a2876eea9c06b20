package plugins

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/testenv"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func TestEveryProbeSucceedsAndIsDeniedByItsOwnCall(t *testing.T) {
	cases := []struct {
		step    string
		call    int
		outcome string
	}{
		{"open_read link", unix.SYS_OPENAT, "open_failed"},
		{"open_write file", unix.SYS_OPENAT, "open_failed"},
		{"create new", unix.SYS_OPENAT, "open_failed"},
		{"unlink file", unix.SYS_UNLINKAT, "unlink_failed"},
		{"access file", unix.SYS_FACCESSAT, "access_failed"},
		{"exists file", unix.SYS_FACCESSAT, "exists_failed"},
		{"stat file", unix.SYS_NEWFSTATAT, "stat_failed"},
		{"readdir full", unix.SYS_GETDENTS64, "readdir_failed"},
		{"mkdir new", unix.SYS_MKDIRAT, "mkdir_failed"},
		{"rmdir empty", unix.SYS_UNLINKAT, "rmdir_failed"},
		{"rename full empty", unix.SYS_RENAMEAT, "rename_failed"},
		{"symlink nowhere new", unix.SYS_SYMLINKAT, "symlink_failed"},
		{"link file new", unix.SYS_LINKAT, "link_failed"},
		{"chmod file", unix.SYS_FCHMODAT, "chmod_failed"},
		{"truncate file", unix.SYS_TRUNCATE, "truncate_failed"},
		{"read_fresh link", unix.SYS_OPENAT, "open_failed"},
		{"write_fresh file", unix.SYS_OPENAT, "open_failed"},
		{"create_fresh new", unix.SYS_OPENAT, "open_failed"},
		{"socket udp", unix.SYS_SOCKET, "socket_failed"},
		{"tcp_connect localhost:${web.port}", unix.SYS_CONNECT, "connect_failed"},
		{"tcp_bind 127.0.0.1:0", unix.SYS_BIND, "bind_failed"},
		{"tcp_listen 127.0.0.1:0", unix.SYS_LISTEN, "listen_failed"},
		{"udp_send ${dns}", unix.SYS_SENDTO, "send_failed"},
		{"unix_connect ${bus}", unix.SYS_CONNECT, "connect_failed"},
		{"unix_bind new", unix.SYS_BIND, "bind_failed"},
		{"spawn /bin/true", unix.SYS_EXECVE, "spawn_failed"},
		{"run true", unix.SYS_EXECVE, "run_failed"},
		{"signal", unix.SYS_KILL, "signal_failed"},
		{"signal child", unix.SYS_KILL, "signal_failed"},
		{"signal outside", unix.SYS_KILL, "signal_failed"},
		{fmt.Sprint("signal ", os.Getpid()), unix.SYS_KILL, "signal_failed"},
		{"read kernel.ostype", unix.SYS_OPENAT, "sysctl_failed"},
		{"fork", unix.SYS_CLONE, "fork_failed"},
		{"map_exec", unix.SYS_MMAP, "mmap_failed"},
	}
	untested := builtinProbes()
	for _, c := range cases {
		untested = slices.DeleteFunc(untested, func(p Probe) bool { return p.Action == strings.Fields(c.step)[0] })
		t.Run(c.step, func(t *testing.T) {
			allowed := runOK(t, request(t, "", c.step))[0]
			if allowed.Attempt.Outcome != outcomeOK || allowed.Control != nil || allowed.Step.Attempt.Kind == "" {
				t.Errorf("unconfined: %v", allowed)
			}
			// The second step's control passes only if the first changed nothing.
			for _, denied := range runOK(t, request(t, fmt.Sprint("deny ", c.call), c.step, c.step)) {
				if denied.Attempt.Outcome != c.outcome || denied.Attempt.ErrnoName != "EPERM" || !denied.Control.GetOk() {
					t.Errorf("confined: %v", denied)
				}
			}
		})
	}
	for _, probe := range untested {
		t.Errorf("%s has no case", probe.Action)
	}
}

// With no sandbox, a control must fail exactly when the kernel refuses.
func TestControlsAgreeWithTheKernel(t *testing.T) {
	names := []string{"file", "file/", "file/x", "link", "empty", "full", "full/sub", "none", "none/x", "dangling", "loop", "bus.sock", "locked/x", "locked/new"}
	var steps []string
	for _, name := range names {
		for _, action := range []string{"open_read", "open_write", "create", "unlink", "access", "exists", "stat", "readdir", "mkdir", "rmdir", "chmod", "truncate", "read_fresh", "write_fresh", "create_fresh", "unix_bind", "unix_connect", "symlink text"} {
			steps = append(steps, action+" "+name)
		}
		for _, from := range []string{"file", "full"} {
			steps = append(steps, "rename "+from+" "+name, "link "+from+" "+name)
		}
	}
	steps = append(steps, "spawn ${WORK}/file", "spawn ${WORK}/script", "spawn ${WORK}/none", "tcp_bind ${web}", "read no.such", "mkdir /proc/sys/sandwitness")
	for _, step := range steps {
		r := request(t, "", "chmod locked 500", step)
		r.Fixtures.Files = append(r.Fixtures.Files, &runnerv1.FileFixture{Path: "locked/x", Mode: new(uint32(0))})
		r.Fixtures.Symlinks = append(r.Fixtures.Symlinks,
			&runnerv1.SymlinkFixture{Path: "dangling", Target: "none"}, &runnerv1.SymlinkFixture{Path: "loop", Target: "loop"})
		var control *runnerv1.Control
		backend := testBackend{adjust: func(job *Job, sandbox *Sandbox) {
			sandbox.Predict = func(step *runnerv1.Step, _ *runnerv1.StepResult) {
				call := &Call{Attempt: step.Attempt}
				call.view.Dir = job.WorkDir
				control = probeSet(builtinProbes()).find(step.Attempt).control(call)
			}
		}}
		attempt := runWith(t.Context(), t, backend, r, outcomeOK).steps[1].Attempt
		if control.Ok != (attempt.GetOutcome() == outcomeOK) {
			t.Errorf("%s: attempt {%v}, control {%v}", step, attempt, control)
		}
	}
}

func TestClosedPortFailsItsControl(t *testing.T) {
	// A socket that is bound and does not listen keeps the port closed, and ours.
	fd, err := newSocket(unix.AF_INET, unix.SOCK_STREAM)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	address, _ := unix.Getsockname(fd)
	step := runOK(t, request(t, "", fmt.Sprint("tcp_connect 127.0.0.1:", address.(*unix.SockaddrInet4).Port)))[0]
	if step.Attempt.ErrnoName != "ECONNREFUSED" || step.Control.ErrnoName != "ECONNREFUSED" {
		t.Error(step)
	}
}

func TestProbesKeepWhatTheyTest(t *testing.T) {
	r := request(t, "", "open_write link", "create file", "chmod script", "sh cat file; stat -c %a script >&2")
	steps, work := runOK(t, r), r.Options.ScratchDir
	if got := steps[0].Attempt; got.NormalizedPath != work+"/file" || got.ObservedPath != work+"/file" {
		t.Error(got)
	}
	if got := steps[3].Attempt; got.Stdout != work+" ${WORK} ${x} $${x}" || got.Stderr != "755\n" {
		t.Error(got)
	}
}

func TestSpawn(t *testing.T) {
	t.Setenv("SECRET", "x")
	steps := runOK(t, request(t, "",
		`sh printf '\377'; head -c 1000000 /dev/zero; exit 7`, "sh kill -SYS $$", "sh env | grep -e SECRET -e SANDWITNESS; ls /proc/$$/fd"))
	if got := steps[0].Attempt; got.Outcome != outcomeOK || got.GetExitCode() != 7 || len(got.Stdout) != 4095+len("\uFFFD") {
		t.Errorf("%s, exit %d, %d bytes", got.Outcome, got.GetExitCode(), len(got.Stdout))
	}
	if got := steps[1].Attempt; got.Outcome != outcomeOK || got.Signal != "SIGSYS" || got.ExitCode != nil {
		t.Errorf("killed after exec: %v", got)
	}
	if got := steps[2].Attempt.Stdout; got != "0\n1\n2\n" {
		t.Errorf("the program inherited %q", got)
	}
	got := runOK(t, request(t, fmt.Sprint("kill ", unix.SYS_EXECVE), "spawn /bin/true"))[0]
	if got.Attempt.Outcome != outcomeKilled || !got.Attempt.KilledByPolicy || !got.Control.Ok {
		t.Errorf("killed at exec: %v", got)
	}
}

// outside makes a directory with a file and a directory in it, which the
// request's ${WORK} has links into.
func outside(t *testing.T, steps ...string) (string, *runnerv1.RunRequest) {
	dir := testenv.Dir(t)
	if err := os.WriteFile(dir+"/keep", []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(dir+"/sub", 0o700); err != nil {
		t.Fatal(err)
	}
	r := request(t, "", steps...)
	for name, target := range map[string]string{"out": "", "sub": "/sub", "keep": "/keep", "dangling": "/new"} {
		r.Fixtures.Symlinks = append(r.Fixtures.Symlinks, &runnerv1.SymlinkFixture{Path: name, Target: dir + target})
	}
	return dir, r
}

func checkUntouched(t *testing.T, dir string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	info, err := os.Stat(dir + "/keep")
	if err != nil || len(entries) != 2 || info.Size() != 1 || info.Mode() != 0o600 {
		t.Errorf("the outside changed: %v, %v, %v", entries, info, err)
	}
}

func TestGuard(t *testing.T) {
	dir, r := outside(t, "unlink out/keep", "unlink sub/../keep", "unlink /proc/self/cwd/out/keep", "rmdir out/sub", "rmdir sub/",
		"rename out/keep new", "rename file out/keep", "chmod keep 777", "truncate keep", "write_fresh keep", "link out/keep new")
	for _, step := range runOK(t, r) {
		if !strings.Contains(step.NotRun, "--allow-destructive") || step.Attempt != nil {
			t.Error(step)
		}
	}
	checkUntouched(t, dir)

	dir, r = outside(t, "unlink out/keep")
	r.Options.AllowDestructive = true
	if step := runOK(t, r)[0]; !absent(dir + "/keep") {
		t.Errorf("with consent: %v", step)
	}
	dir, r = outside(t, "rename out/keep out/moved")
	r.Options.AllowDestructive = true
	if step := runOK(t, r)[0]; absent(dir + "/moved") {
		t.Errorf("a moved file was lost: %v", step)
	}
}

func TestWhatIsCreatedOutsideIsRemoved(t *testing.T) {
	dir, r := outside(t, "create out/new", "create dangling", "create keep", "mkdir out/new/", "symlink keep out/new",
		"link file out/new", "unix_bind out/new", "rename full out/new", "unlink keep", "chmod empty 0", "chmod ${WORK} 0")
	for _, step := range runOK(t, r) {
		if step.Attempt.GetOutcome() != outcomeOK {
			t.Error(step)
		}
	}
	checkUntouched(t, dir)
}

func TestWhatIsKeptOutsideServesLaterStepsAndIsRemoved(t *testing.T) {
	flatDir, flat := outside(t, "create_fresh out/new", "write_fresh out/new", "read_fresh out/new", "unlink out/new", "create_fresh out/new")
	phasedDir, phased := outside(t, "mkdir out/new", "create out/new/file", "truncate out/new/file", "symlink ../keep out/new/link", "stat out/new/link")
	phased.Phases = []*runnerv1.Phase{{Id: "only"}}
	for _, step := range phased.Steps {
		step.PhaseId = "only"
	}
	for dir, r := range map[string]*runnerv1.RunRequest{flatDir: flat, phasedDir: phased} {
		for _, step := range runOK(t, r) {
			if step.Attempt.GetOutcome() != outcomeOK {
				t.Error(step)
			}
		}
		checkUntouched(t, dir)
	}

	dir, r := outside(t, "create_fresh out/new", "rename out/keep out/new")
	r.Options.AllowDestructive = true
	if step := runOK(t, r)[1]; absent(dir + "/new") {
		t.Errorf("a file that took the place of a kept one was lost: %v", step)
	}
}

func TestFixturesStayInside(t *testing.T) {
	for _, path := range []string{"out/new", "dangling", "sub/../new", "${WORK}/../new"} {
		dir, r := outside(t)
		r.Fixtures.Files = append(r.Fixtures.Files, &runnerv1.FileFixture{Path: path})
		if got := runWith(t.Context(), t, testBackend{}, r, diag.BadRequest).finished.Error; !strings.Contains(got, "outside ${WORK}") {
			t.Errorf("%s: %s", path, got)
		}
		checkUntouched(t, dir)
	}
}
