// Package launch is the one way from a compiled policy to a confined process, for the
// runners and for sandwitness-exec alike.
//
// [Prepare] does all that can fail slowly, in an unconfined process, and gives a
// [Description]. That holds only data, so a runner can send it to a worker. The process
// that is to be confined then applies it. Each system's file defines both.
package launch

import (
	"errors"
	"net/netip"
	"syscall"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/startup"
)

// Options say how a policy is to be enforced.
type Options struct {
	// Mode and AllowUnenforced are --enforce and --allow-unenforced, which only Linux has.
	Mode            string
	AllowUnenforced []string
	// Program is what the process is to execute. It is empty for a worker, which goes on
	// running its own code, and may then narrow a pledge to each of Narrowings.
	Program    string
	Narrowings []pledge.Promises
	// Observe is set to learn a policy, which only Linux can do this way.
	Observe func(pledge.Promises)
	// FixedHosts leads each of these normalized names, on any port, to a listener on
	// this machine, as if it were on another.
	FixedHosts map[string]netip.AddrPort
	// AwaitsExtensions is set for a worker that is to consume a sandbox extension.
	AwaitsExtensions bool
}

// Exec becomes a program, as execvp does: a file with no #! line goes to the shell.
func Exec(program string, args, environment []string) error {
	err := startup.Exec(program, args, environment)
	if errors.Is(err, syscall.ENOEXEC) {
		err = startup.Exec("/bin/sh", append([]string{"sh", program}, args[1:]...), environment)
	}
	return err
}
