//go:build linux

package guards

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const childFlag = "-child"

// children are the programs that this binary can be. Each starts in a fixture.
var children = map[string]func(args []string){
	"idle": idle, "churn": churn, "tty": useTerminal, "read": readBoth, "race": race, "door": tryDoor, "send": sendEveryWay,
	"context": useContext, "drop": dropCredentials, "pry": pry, "fifo": blockOnFIFO, "pass": passDescriptor,
	"landlock": restrictSelf, "orphan": outliveBroker, "no-landlock": hideLandlock, "listener": holdListener,
	"signals": signalOddly, "memfd": makeBadMemfds, "peer": openPeer, "access": askOfDescriptor, "descriptors": useOwnDescriptors,
	"planted": usePlanted, "plenty": sendPlenty, "listen": listenUnbound, "zerocopy": askForZeroCopy,
}

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == childFlag {
		runtime.LockOSThread()
		children[os.Args[2]](os.Args[3:])
		return
	}
	m.Run()
}

// say reports one outcome to the test. An error is given by its errno's name.
func say(key string, value any) {
	if value == nil {
		value = "ok"
	} else if err, ok := value.(error); ok {
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			value = unix.ErrnoName(errno)
		}
	}
	fmt.Printf("%s=%v\n", key, value)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func number(text string) int { return must(strconv.Atoi(text)) }

func sayContent(key, path string) {
	if content, err := os.ReadFile(path); err != nil {
		say(key, err)
	} else {
		say(key, string(content))
	}
}

func readBoth([]string) {
	for _, dir := range []string{"yes", "not", "own"} {
		sayContent(dir, dir+"/file")
	}
}

// idle is a process for others to aim at, which Yama does not protect.
func idle([]string) {
	_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
	fmt.Println()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// A fixture is a directory with yes/file, not/file and own/file, each of which
// holds its directory's name. Its profile denies not/.
type fixture struct {
	*testing.T
	dir, profile string
}

func newFixture(t *testing.T, rules ...string) fixture {
	f := fixture{T: t, dir: testenv.Dir(t)}
	for _, name := range []string{"yes", "not", "own"} {
		check(os.Mkdir(f.path(name), 0o755))
		check(os.WriteFile(f.path(name+"/file"), []byte(name), 0o644))
	}
	f.profile = f.denying("not") + strings.Join(rules, "")
	return f
}

func (f fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f fixture) denying(name string) string {
	return fmt.Sprintf("(version 1)(allow default)(deny file-read-data file-write* (subpath %q))", f.path(name))
}

const unconfined, exact, kernel = "unconfined", "exact", "kernel"

func child(name string, args ...string) []string {
	return append([]string{must(os.Executable()), childFlag, name}, args...)
}

func (f fixture) under(mode string, command []string) []string {
	if mode == unconfined {
		return command
	}
	options := []string{filepath.Join(testenv.Bin(f), "sandwitness-exec"), "-p", f.profile, "--enforce", mode}
	if mode == kernel {
		options = append(options, "--allow-unenforced", "*")
	}
	return append(options, command...)
}

func (f fixture) command(args []string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(f.Context(), 5*time.Minute)
	f.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = f.dir, 20*time.Second
	return cmd
}

type outcomes map[string]string

type result struct {
	said   outcomes
	stderr string
	status int
}

func (f fixture) start(args []string) result {
	var stderr strings.Builder
	cmd := f.command(args)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState == nil {
		f.Fatal(err)
	}
	r := result{outcomes{}, stderr.String(), cmd.ProcessState.ExitCode()}
	for line := range strings.Lines(string(stdout)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		r.said[key] = value
	}
	return r
}

// expect runs a command that must succeed and say at least what is wanted.
func (f fixture) expect(mode string, command []string, want outcomes) outcomes {
	f.Helper()
	r := f.start(f.under(mode, command))
	if r.status != 0 {
		f.Fatalf("%s: status %d after %v\n%s", mode, r.status, r.said, r.stderr)
	}
	for key, value := range want {
		if r.said[key] != value {
			f.Errorf("%s: %s is %q, want %q", mode, key, r.said[key], value)
		}
	}
	return r.said
}

// outsider starts a process outside any sandbox, and returns its pid.
func (f fixture) outsider() string {
	cmd := f.command(child("idle"))
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(cmd.Start())
	f.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	must(stdout.Read(make([]byte, 1)))
	return strconv.Itoa(cmd.Process.Pid)
}
