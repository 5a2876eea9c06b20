// Package launch finds a runner on this machine, verifies it, starts its process and talks to it.
package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/headstart"
	"github.com/sandwitness/sandwitness/controller/internal/testing/workdir"
	"github.com/sandwitness/sandwitness/internal/host"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// StartTimeout covers the handshake and the runner's description of itself.
const StartTimeout = 10 * time.Second

// A Runner is a launched runner. It serves any number of specimens, one at a time.
type Runner struct {
	Identity
	Client

	// installed is nil for a built-in runner.
	installed *registry.Runner
	sha256    func() string
	// discard removes the copy that an installed runner runs from.
	discard    func()
	reattached bool
	// forCell is set if its entitlements are a cell's, and adHoc if they are not only predicted for.
	forCell, adHoc bool
}

// An Identity says which runner it is.
type Identity struct {
	Name, Path string
	PID        int
	// Self is what the runner says of itself.
	Self *runnerv1.DescribeResponse `json:"-"`
}

// Identify lets an interface ask for the identity.
func (i Identity) Identify() Identity { return i }

func newRunner(binary Binary, program string, sha256 func() string) *Runner {
	return &Runner{
		Identity:  Identity{Name: binary.Name, Path: binary.Path},
		Client:    Client{Process: newProcess(program)},
		installed: binary.installed,
		sha256:    sha256,
		discard:   func() {},
	}
}

// Start starts a runner, after verifying an installed one, and
// asks what it can do. The caller must close it.
func Start(ctx context.Context, binary Binary) (*Runner, error) {
	r, err := prepare(binary)
	if err != nil {
		return nil, err
	}
	if binary.standby {
		r.Process.cmd.Env = append(r.Process.cmd.Env, runnerv1.StandbyEnv+"=1")
	}
	starting, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	if err = r.connect(starting); err == nil {
		r.PID = r.Process.cmd.Process.Pid
		if binary.installed != nil {
			// Only the signed manifest is believed about entitlements.
			r.Self.Entitlements = WireEntitlements(binary.installed.Manifest.Entitlements)
		}
		return r, nil
	}
	_ = r.Process.Kill(ctx)
	r.Close()
	if starting.Err() != nil {
		return nil, Failure(ctx, "runner %s did not answer within %v%s", r.Path, StartTimeout, r.Process.HowItEnded())
	}
	return nil, Failure(ctx, "%s did not start as a Sandwitness runner: %w%s", r.Path, err, r.Process.HowItEnded())
}

func (r *Runner) connect(ctx context.Context) error {
	// The socket is removed as soon as we hold a connection, so no probe can
	// reach it and nothing is left if we are killed.
	var socketDir string
	defer func() { _ = os.RemoveAll(socketDir) }()

	// go-plugin's handshake takes no context, but ends when the process does.
	unwatch := func() bool { return false }
	defer func() { unwatch() }()

	config := r.clientConfig()
	config.UnixSocketConfig = &plugin.UnixSocketConfig{TempDir: workdir.ShortTempDir()}
	config.RunnerFunc = func(_ hclog.Logger, handshake *exec.Cmd, dir string) (runner.Runner, error) {
		socketDir = dir
		cmd := r.Process.cmd
		cmd.Env = slices.Concat(cmd.Env, handshake.Env, []string{runnerv1.LifelineEnv + "=3"})
		var err error
		if early := headstart.Take(cmd.Path, cmd.Env); early != nil {
			socketDir = early.SocketDir
			_ = os.Remove(dir) // It is empty.
			r.Process.adopt(early)
		} else {
			err = r.Process.start(func(lifeline *os.File) { cmd.ExtraFiles = []*os.File{lifeline} })
		}
		go warmEvents()
		unwatch = context.AfterFunc(ctx, func() { _ = r.Process.Kill(ctx) })
		return r.Process, err
	}
	return r.dial(ctx, config)
}

func (r *Runner) clientConfig() *plugin.ClientConfig {
	return &plugin.ClientConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion:  runnerv1.ProtocolVersion,
			MagicCookieKey:   runnerv1.CookieKey,
			MagicCookieValue: runnerv1.CookieValue,
		},
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv:      true,
		// The context ends the wait first, and so names the cause.
		StartTimeout:        2 * StartTimeout,
		Logger:              hclog.NewNullLogger(),
		SyncStderr:          &r.Process.stderr,
		PluginLogBufferSize: tailBytes,
		GRPCDialOptions:     DialOptions(),
	}
}

func (r *Runner) dial(ctx context.Context, config *plugin.ClientConfig) error {
	protocol, err := plugin.NewClient(config).Client()
	if err != nil {
		return err
	}
	r.Connect(protocol.(*plugin.GRPCClient).Conn) // No other protocol is allowed.
	r.Self, err = r.Service.Describe(ctx, &runnerv1.DescribeRequest{})
	return err
}

// Provenance identifies the runner, waiting for its hash if need be.
func (r *Runner) Provenance() *evidence.Provenance {
	p := evidence.NewProvenance(r.Path, r.sha256(), r.Self)
	if installed := r.installed; installed != nil {
		p.Origin, p.Signer = evidence.Installed, envelope.Text(installed.SignedBy)
		p.RunnerID, p.Kind = envelope.Text(installed.ID), envelope.Text(installed.Kind)
		p.ManifestSHA256 = envelope.Text(installed.ManifestSHA256)
	} else if r.reattached {
		p.Origin = evidence.Reattached
	} else if r.forCell {
		p.Origin = evidence.ForCell
	}
	if r.adHoc {
		p.Signer = registry.AdHoc
	}
	return p
}

// Site names a new scratch directory for a run.
func (r *Runner) Site(workDir string) (workdir.Site, error) { return workdir.NewSite(workDir) }

// Execute sends a complete request, feeds the events to add, and cleans up after the run.
func (r *Runner) Execute(ctx context.Context, request *runnerv1.RunRequest, add func(*runnerv1.RunResponse) error, warn func(string)) error {
	err := r.Stream(ctx, fmt.Sprintf("runner %q", r.Name), request, add, warn)
	if err != nil {
		r.Close()
	}
	scratch := request.Options.ScratchDir
	if err := errors.Join(workdir.Remove(scratch), workdir.Remove(host.PolicyDir(scratch))); err != nil {
		warn("the scratch directory was left behind: " + err.Error())
	}
	return err
}

// Close ends the runner and everything in its process group. It may be called again.
func (r *Runner) Close() {
	r.Client.Close()
	r.discard()
}

// ExitedByItself reports whether a closed runner went without being killed.
func (r *Runner) ExitedByItself() bool { return r.Process.cmd.ProcessState.Exited() }

// LoaderEnvironment returns the dynamic loader's variables, which a runner does not inherit.
func LoaderEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		forLoader := strings.HasPrefix(entry, "LD_") || strings.HasPrefix(entry, "DYLD_")
		return !forLoader || !utf8.ValidString(entry)
	})
}
