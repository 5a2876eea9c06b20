package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/sandwitness/sandwitness/internal/heap"
	"github.com/sandwitness/sandwitness/internal/shell"
	"github.com/sandwitness/sandwitness/plugins/internal/process"
	"github.com/sandwitness/sandwitness/plugins/internal/wire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// cleanupGrace is how long an exiting runner waits for a run to clean up.
const cleanupGrace = 10 * time.Second

// streamWorkers is one for each of go-plugin's two lasting streams, and one for runs.
const streamWorkers = 3

// Serve is the whole of a runner's main function, and never returns. Call it
// first, on the main goroutine: each worker is the same program started again,
// and repeats whatever comes before.
func Serve(backend Backend) {
	var err error
	switch {
	case isWorker():
		err = work(backend)
	case os.Getenv(runnerv1.CookieKey) == runnerv1.CookieValue:
		err = serve(backend, nil)
	case slices.Equal(os.Args[1:], []string{"--reattach"}):
		err = serveReattached(backend)
	default:
		os.Exit(printAbout(backend.Describe(), os.Args[1:], os.Stdout, os.Stderr))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// printAbout prints the version or the usage for a person who ran the runner, and returns the exit status.
func printAbout(description Description, args []string, stdout, stderr io.Writer) int {
	if slices.Contains(args, "--version") {
		fmt.Fprintf(stdout, "%s %s (Sandwitness runner, protocol %d)\n", description.Name, description.Version, runnerv1.ProtocolVersion)
		return 0
	}
	out, status := stderr, 2
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		out, status = stdout, 0
	}
	fmt.Fprintf(out, "This is the %[1]s runner of Sandwitness. The sandwitness command starts it:\n\n"+
		"  sandwitness run --runner %[1]s SPECIMEN\n\nIts options are --version, and --reattach to start it by hand, as under a debugger.\n", description.Name)
	return status
}

// serveReattached serves one controller that did not start us, and says how to reach us.
func serveReattached(backend Backend) error {
	// Whoever can reach the socket can run programs as this user.
	dir, err := os.MkdirTemp("", "sw")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Setenv(plugin.EnvUnixSocketDir, dir); err != nil {
		return err
	}
	listening := make(chan *plugin.ReattachConfig)
	go func() {
		config := <-listening
		address := fmt.Sprintf("%d:%s", config.Pid, config.Addr)
		fmt.Printf("sandwitness run --reattach %s SPECIMEN\n", shell.Quote(address))
	}()
	return serve(backend, &plugin.ServeTestConfig{ReattachConfigCh: listening})
}

func serve(backend Backend, byHand *plugin.ServeTestConfig) error {
	process.SealDescriptors()
	heap.CollectLessOften()
	life, end := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer end()
	disconnected := func() {}
	// A runner started by hand has no lifeline pipe, so it exits when the connection ends, or on Ctrl-C.
	if byHand != nil {
		life, disconnected = signal.NotifyContext(life, os.Interrupt)
		defer disconnected()
	}
	if err := watchLifeline(end); err != nil {
		return err
	}
	runner := newService(life, backend)
	go func() {
		defer end()
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: plugin.HandshakeConfig{
				ProtocolVersion:  runnerv1.ProtocolVersion,
				MagicCookieKey:   runnerv1.CookieKey,
				MagicCookieValue: runnerv1.CookieValue,
			},
			Plugins:    plugin.PluginSet{runnerv1.PluginName: &runnerPlugin{service: runner}},
			GRPCServer: func(options []grpc.ServerOption) *grpc.Server { return newServer(options, disconnected) },
			Test:       byHand,
			// Log only errors: writing to a dead controller raises SIGPIPE, which would kill us before the clean-up.
			Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Error, JSONFormat: true}),
		})
	}()
	<-life.Done()
	select {
	case runner.busy <- struct{}{}:
		runner.takeStandby().stop()
		return nil
	case <-time.After(cleanupGrace):
		return errors.New("gave up waiting for the run to end")
	}
}

// watchLifeline calls end when the controller is done or dead.
func watchLifeline(end func()) error {
	text := os.Getenv(runnerv1.LifelineEnv)
	if text == "" {
		return nil
	}
	fd, err := strconv.Atoi(text)
	if err != nil || fd < 0 {
		return fmt.Errorf("%s is %q, which is no descriptor", runnerv1.LifelineEnv, text)
	}
	syscall.CloseOnExec(fd)
	if err := syscall.SetNonblock(fd, false); err != nil {
		return fmt.Errorf("%s: %w", runnerv1.LifelineEnv, err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, wire.FD(fd)) // an error also means that the controller is gone
		// A killed controller cannot remove the socket's directory. This fails,
		// as it should, on one that holds anything.
		_ = syscall.Rmdir(os.Getenv(plugin.EnvUnixSocketDir))
		end()
	}()
	return nil
}

// newServer removes the socket's name as soon as the controller has connected. A worker
// runs as the runner's user, and could otherwise connect and ask for a run with no policy.
//
// The sign of a connection is its first stream: go-plugin opens one on connecting, and
// Run is one too. That stream lasts as long as the connection, so its end calls disconnected.
func newServer(options []grpc.ServerOption, disconnected func()) *grpc.Server {
	var once sync.Once
	var unlinkErr error
	unlink := func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		once.Do(func() {
			context.AfterFunc(stream.Context(), disconnected)
			if caller, ok := peer.FromContext(stream.Context()); ok && caller.LocalAddr.Network() == "unix" {
				unlinkErr = os.Remove(caller.LocalAddr.String())
			}
		})
		if unlinkErr != nil && !errors.Is(unlinkErr, os.ErrNotExist) {
			return unlinkErr
		}
		return handler(server, stream)
	}
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(runnerv1.MaxMessageBytes),
		grpc.MaxSendMsgSize(runnerv1.MaxMessageBytes),
		grpc.StreamInterceptor(unlink),
		// A goroutine that is used again has grown its stack already.
		grpc.NumStreamWorkers(streamWorkers),
	)...)
}

type runnerPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	service *service
}

func (p *runnerPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	runnerv1.RegisterRunnerServiceServer(server, p.service)
	return nil
}

func (*runnerPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return runnerv1.NewRunnerServiceClient(conn), nil
}
