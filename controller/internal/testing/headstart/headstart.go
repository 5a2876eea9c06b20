// Package headstart starts the standard runner for "sandwitness run" before the controller
// has initialised, so that the two programs start side by side. It is a guess, which package
// launch takes up only if it would have started the very same process.
//
// Go initialises a package as soon as its imports allow, and this one's path sorts before
// those of gRPC and protobuf. So it must import only the lightest packages.
package headstart

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// A Runner is a process that leads its own group, and has not been spoken to.
type Runner struct {
	Process *os.Process
	// Lifeline, Stdout and Stderr are our ends of its pipes.
	Lifeline, Stdout, Stderr *os.File
	SocketDir                string

	path  string
	image os.FileInfo
	// environment is all but the socket's directory.
	environment []string
}

const (
	runnerName = "sandwitness-runner-standard"
	socketEnv  = "PLUGIN_UNIX_SOCKET_DIR="
	// longestTempDir leaves room for a socket's name.
	longestTempDir = 60
)

// handshake is what launch and go-plugin add to a runner's environment.
var handshake = []string{
	"SANDWITNESS_STANDBY=1", "SANDWITNESS_RUNNER_COOKIE=sandwitness-runner-v1",
	"PLUGIN_MIN_PORT=10000", "PLUGIN_MAX_PORT=25000", "PLUGIN_PROTOCOL_VERSIONS=1", "SANDWITNESS_LIFELINE_FD=3",
}

var waiting atomic.Pointer[Runner]

func init() {
	// Elsewhere, os.Executable may name a link in another folder.
	if runtime.GOOS != "linux" || !wantsRunner(os.Args) {
		return
	}
	if self, err := os.Executable(); err == nil {
		waiting.Store(start(self[:strings.LastIndexByte(self, '/')+1] + runnerName))
	}
}

// wantsRunner asks for a regular file because a specimen on a pipe could keep the runner
// waiting for long, with its socket open to others.
func wantsRunner(args []string) bool {
	if len(args) < 3 || args[1] != "run" {
		return false
	}
	changesRunner := func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"-", "--predict", "--runner", "--runner-mode", "--reattach", "--host"}, flag)
	}
	isFile := func(arg string) bool {
		info, err := os.Stat(arg)
		return err == nil && info.Mode().IsRegular()
	}
	return !slices.ContainsFunc(args[2:], changesRunner) && slices.ContainsFunc(args[2:], isFile)
}

// Environment is what a runner may know of ours. Tokens and the like stay
// behind, as a specimen can spawn programs that print what they inherit.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"HOME", "PATH", "TMPDIR", "LANG"}, name) && !strings.HasPrefix(name, "LC_")
	})
}

// start returns nil if it cannot. The usual launch then says why.
func start(path string) *Runner {
	image, err := os.Stat(path)
	if temp := os.TempDir(); err != nil || !strings.HasPrefix(temp, "/") || len(temp) > longestTempDir {
		return nil
	}
	r := &Runner{path: path, image: image, environment: append(Environment(), handshake...)}
	// These are its descriptors 0 to 3.
	theirs := make([]*os.File, 4)
	defer closeAll(theirs)
	var errs [5]error
	theirs[0], errs[0] = os.Open(os.DevNull)
	r.Stdout, theirs[1], errs[1] = os.Pipe()
	r.Stderr, theirs[2], errs[2] = os.Pipe()
	theirs[3], r.Lifeline, errs[3] = os.Pipe()
	r.SocketDir, errs[4] = os.MkdirTemp("", "plugin-dir")
	if err = errors.Join(errs[:]...); err == nil {
		r.Process, err = os.StartProcess(path, []string{path}, &os.ProcAttr{
			Env: append(slices.Clip(r.environment), socketEnv+r.SocketDir), Files: theirs, Sys: &syscall.SysProcAttr{Setpgid: true},
		})
	}
	if err != nil {
		r.discard()
		return nil
	}
	return r
}

// Take hands over the waiting runner if it is this program with this environment, but for
// the socket's directory. Otherwise it ends that runner, and returns nil.
func Take(path string, environment []string) *Runner {
	r := waiting.Swap(nil)
	if r == nil {
		return nil
	}
	wanted := slices.DeleteFunc(slices.Clone(environment), func(entry string) bool { return strings.HasPrefix(entry, socketEnv) })
	if image, err := os.Stat(path); err == nil && path == r.path && os.SameFile(image, r.image) && slices.Equal(wanted, r.environment) {
		return r
	}
	r.discard()
	return nil
}

// Discard ends the waiting runner, if there still is one.
func Discard() {
	if r := waiting.Swap(nil); r != nil {
		r.discard()
	}
}

func (r *Runner) discard() {
	if r.Process != nil {
		// It has run nothing, and its idle worker dies with it.
		_ = r.Process.Kill()
		_, _ = r.Process.Wait()
	}
	closeAll([]*os.File{r.Lifeline, r.Stdout, r.Stderr})
	_ = os.RemoveAll(r.SocketDir)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close() // A nil file only returns an error.
	}
}
