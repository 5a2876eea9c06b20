// Package confine is sandwitness-exec. It links neither gRPC nor a command line
// framework, whose start-up alone would take longer than all of its work.
package confine

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/startup"
	"github.com/sandwitness/sandwitness/internal/version"
)

// The exit statuses of sandbox-exec, from sysexits.h.
const (
	exitUsage      = 64
	exitBadProfile = 65
	exitOS         = 71
)

// A failure is an error with the status to exit with. A diagnostic has its own, and any other gives exitOS.
type failure struct {
	status int
	error
}

// Main runs the command. It returns only if it did not become the program.
func Main(args []string) int {
	if status, ok := asBroker(args); ok {
		return status
	}
	if asCleaner(args) {
		return 0
	}
	defer startup.DismissTwin()
	name := filepath.Base(args[0])
	request, err := parse(name, args[1:])
	switch {
	case err != nil:
		return complain(name, failure{exitUsage, fmt.Errorf("%w\n%s", err, usage(name))})
	case request.help:
		fmt.Print(usage(name), "\n", help)
		return 0
	case request.version:
		fmt.Println("sandwitness-exec", version.Version)
		return 0
	}
	request.startCleaner()
	status, err := run(request)
	return exitStatus(name, status, err)
}

// exitStatus is the program's status, unless an error kept it from running.
func exitStatus(name string, status int, err error) int {
	if err != nil {
		return complain(name, err)
	}
	return status
}

func complain(name string, err error) int {
	fmt.Fprintf(os.Stderr, "%s: %s\n", name, printable(err.Error()))
	if f, ok := errors.AsType[failure](err); ok {
		return f.status
	}
	if fault, ok := errors.AsType[*diag.Diagnostic](err); ok && fault.Code == diag.BadRequest {
		return exitUsage
	} else if ok {
		return exitBadProfile
	}
	return exitOS
}

// program finds the command on PATH, as execvp would.
func (r *request) program() (string, error) {
	if r.file != "" {
		return r.file, nil
	}
	if strings.Contains(r.command[0], "/") {
		return r.command[0], nil
	}
	path, err := exec.LookPath(r.command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", r.cannotStart(errors.New("no such file or directory on PATH"))
	}
	return path, nil
}

func (r *request) cannotStart(cause error) error {
	return fmt.Errorf("execvp() of '%s' failed: %w", r.command[0], cause)
}

// environment is the program's.
func (r *request) environment() []string {
	if !r.clearEnv && r.keepEnv == nil {
		return r.policy.Environ(startup.Environment())
	}
	var kept []string
	for _, name := range r.keepEnv {
		if value, ok := os.LookupEnv(name); ok {
			kept = append(kept, name+"="+value)
		}
	}
	return r.policy.Environ(kept)
}

func (r *request) say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", r.name, printable(fmt.Sprintf(format, args...)))
}
