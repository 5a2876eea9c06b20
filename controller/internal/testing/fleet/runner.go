package fleet

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// startTimeout covers the handshake and the runner's description of itself.
const startTimeout = 10 * time.Second

// A Runner is a launched runner. It serves any number of specimens, one at a time.
type Runner struct {
	Binary
	// Self is what the runner says of itself.
	Self *runnerv1.DescribeResponse

	process *process
	conn    *grpc.ClientConn
	service runnerv1.RunnerServiceClient
	sha256  func() string
	pid     int
	// discard removes the copy that an installed runner runs from.
	discard    func()
	reattached bool
	// remote is set when the process is ssh, and describes the runner at its far end.
	remote *placement
}

// Launch starts a runner, after verifying an installed one, and
// asks what it can do. The caller must close it.
func Launch(ctx context.Context, binary Binary) (*Runner, error) {
	r, err := prepare(binary)
	if err != nil {
		return nil, err
	}
	if binary.standby {
		r.process.cmd.Env = append(r.process.cmd.Env, runnerv1.StandbyEnv+"=1")
	}
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err = r.connect(starting); err == nil {
		r.pid = r.process.cmd.Process.Pid
		if binary.installed != nil {
			// What it says of its own entitlements counts for nothing.
			r.Self.Entitlements = binary.signedEntitlements()
		}
		return r, nil
	}
	_ = r.process.Kill(ctx)
	r.Close()
	switch {
	case ctx.Err() != nil:
		return nil, Stopped(ctx)
	case starting.Err() != nil:
		return nil, envelope.RunnerFailed.Errorf("runner %s did not answer within %v%s", r.Path, startTimeout, r.process.epitaph())
	default:
		return nil, envelope.RunnerFailed.Errorf("%s did not start as a Sandwitness runner: %w%s", r.Path, err, r.process.epitaph())
	}
}

func (r *Runner) connect(ctx context.Context) error {
	// The socket is removed as soon as we hold a connection, so no probe can
	// reach it and nothing is left if we are killed.
	var socketDir string
	defer func() { _ = os.RemoveAll(socketDir) }()

	// go-plugin's handshake takes no context, but ends when the process does.
	unwatch := func() bool { return false }
	defer func() { unwatch() }()
	watched := startHook{r.process, func() {
		unwatch = context.AfterFunc(ctx, func() { _ = r.process.Kill(ctx) })
		go warmCodecs()
	}}

	config := r.clientConfig()
	config.UnixSocketConfig = &plugin.UnixSocketConfig{TempDir: shortTempDir()}
	config.RunnerFunc = func(_ hclog.Logger, handshake *exec.Cmd, dir string) (runner.Runner, error) {
		socketDir = dir
		r.process.cmd.Env = append(r.process.cmd.Env, handshake.Env...)
		return watched, nil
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
		StartTimeout:        2 * startTimeout,
		Logger:              hclog.NewNullLogger(),
		SyncStderr:          &r.process.stderr,
		PluginLogBufferSize: tailBytes,
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithIdleTimeout(0),
			grpc.WithDefaultCallOptions(
				grpc.MaxCallRecvMsgSize(runnerv1.MaxMessageBytes),
				grpc.MaxCallSendMsgSize(runnerv1.MaxMessageBytes),
			),
		},
	}
}

func (r *Runner) dial(ctx context.Context, config *plugin.ClientConfig) error {
	protocol, err := plugin.NewClient(config).Client()
	if err != nil {
		return err
	}
	overGRPC, ok := protocol.(*plugin.GRPCClient)
	if !ok {
		return errors.New("it does not speak gRPC")
	}
	r.conn = overGRPC.Conn
	r.service = runnerv1.NewRunnerServiceClient(r.conn)
	r.Self, err = r.service.Describe(ctx, &runnerv1.DescribeRequest{})
	return err
}

// A startHook is a process that calls a function once it has started.
type startHook struct {
	*process
	started func()
}

func (h startHook) Start(ctx context.Context) error {
	if err := h.process.Start(ctx); err != nil {
		return err
	}
	h.started()
	return nil
}

// Provenance identifies the runner, waiting for its hash if need be.
func (r *Runner) Provenance() *evidence.Provenance {
	if r.remote != nil {
		return &r.remote.Provenance
	}
	p := evidence.NewProvenance(r.Path, r.sha256(), r.Self)
	if installed := r.installed; installed != nil {
		p.Origin, p.Signer = evidence.Installed, envelope.Text(installed.SignedBy)
		p.RunnerID, p.Kind = envelope.Text(installed.ID), envelope.Text(installed.Kind)
		p.ManifestSHA256 = envelope.Text(installed.ManifestSHA256)
	} else if r.reattached {
		p.Origin = evidence.Reattached
	}
	return p
}

// Close ends the runner and everything in its process group. It may be called again.
func (r *Runner) Close() {
	r.process.stop()
	if r.conn != nil {
		r.conn.Close()
	}
	if r.discard != nil {
		r.discard()
		r.discard = nil
	}
}

// Stopped returns the error of work that ended because ctx did.
func Stopped(ctx context.Context) error {
	if cause := context.Cause(ctx); envelope.OutcomeOf(cause) == envelope.RunnerTimeout {
		return cause
	}
	return envelope.Interrupted.Errorf("stopped by a signal")
}
