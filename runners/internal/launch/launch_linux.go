package launch

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// A Description goes with files: the Landlock ruleset if there is one, and then, if
// there is to be a broker, a socket on which to send it the filter's listener.
type Description struct {
	Filter                seccomp.Program
	HasRuleset, HasBroker bool
}

// A Plan is a description, with what the preparing process keeps.
type Plan struct {
	Description
	// Files go with the description. Whoever runs the broker adds the socket.
	Files    []*os.File
	Warnings []string
	Linux    *linux.Plan
}

// Prepare fails rather than enforce less than the policy says.
func Prepare(p *format.Policy, options Options) (*Plan, error) {
	if err := p.Fault(); err != nil {
		return nil, err
	}
	native, err := linux.Prepare(p, linux.Options(options))
	if err != nil {
		return nil, err
	}
	plan := &Plan{Linux: native, Description: Description{native.Filter, native.Ruleset != nil, native.Mode == linux.Exact}}
	if plan.HasRuleset {
		plan.Files = []*os.File{native.Ruleset}
	}
	return plan, nil
}

// Apply binds the calling thread, which must be locked, and all that it starts. It
// returns whether the process is seen to be confined, where it can tell that itself.
func (d *Description) Apply(files []int) (confined *bool, err error) {
	ruleset := -1
	if d.HasRuleset {
		ruleset = files[0]
	}
	listener, err := linux.Apply(ruleset, d.Filter, d.HasBroker)
	if err != nil || !d.HasBroker {
		return nil, err
	}
	// Another thread sends the listener. On this one the call could be trapped, with nobody to serve it.
	sent, socket := make(chan error), files[len(files)-1]
	go func() {
		err := unix.Sendmsg(socket, nil, unix.UnixRights(listener), nil, 0)
		unix.Close(listener)
		unix.Close(socket)
		sent <- err
	}()
	return nil, <-sent
}

// Narrow is pledge(2) for a worker.
func Narrow(promises pledge.Promises) error { return linux.Narrow(promises) }
