package fleet

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const (
	// greeting ends whatever a login script prints. gRPC follows it.
	greeting = "sandwitness-remote 1\n"
	// maxChatter is how much may come before the greeting.
	maxChatter = 64 << 10
	// loginTimeout is longer than ssh's own for connecting, so that ssh names the cause.
	loginTimeout = 30 * time.Second
)

// tunnel starts ssh, and returns a runner that stands for all those of the host.
func tunnel(ctx context.Context, host string, arguments []string) (*Runner, error) {
	r := &Runner{process: newProcess("ssh")}
	r.process.cmd.Args = append(r.process.cmd.Args, arguments...)
	// ssh needs its agent, and whatever the user's config refers to.
	r.process.cmd.Env = os.Environ()
	login, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	err := r.logIn(login)
	if err == nil {
		return r, nil
	}
	r.Close()
	switch {
	case ctx.Err() != nil:
		return nil, Stopped(ctx)
	case login.Err() != nil:
		err = errors.New("no answer within " + loginTimeout.String())
	}
	return nil, envelope.RunnerFailed.Errorf("cannot start Sandwitness on %s: %w%s\nhint: ssh must log in without asking anything; --remote-binary says where sandwitness is there",
		host, err, r.process.epitaph())
}

func (r *Runner) logIn(ctx context.Context) error {
	theirs, stdin, err := os.Pipe()
	if err != nil {
		return err
	}
	r.process.cmd.Stdin = theirs
	err = r.process.Start(ctx)
	theirs.Close()
	if err != nil {
		stdin.Close()
		return err
	}
	// The end of its input is what tells the far side to clean up and go.
	r.process.lifeline.Close()
	r.process.lifeline = stdin

	defer context.AfterFunc(ctx, func() { _ = r.process.Kill(ctx) })()
	// The far side says no more until it is spoken to, so the buffer swallows nothing.
	lines := bufio.NewReader(io.LimitReader(r.process.stdout, maxChatter))
	for line := ""; !strings.HasSuffix(line, greeting); {
		if line, err = lines.ReadString('\n'); err != nil {
			r.process.stdout.Close()
			return errors.New("ssh did not reach it")
		}
	}
	conn, _ := splice(r.process.stdout, stdin)
	r.conn, err = grpc.NewClient("passthrough:///ssh", append(r.clientConfig().GRPCDialOptions,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }),
	)...)
	r.service = runnerv1.NewRunnerServiceClient(r.conn)
	return err
}

// splice makes a connection of two streams. The channel is closed when in ends.
func splice(in io.Reader, out io.Writer) (net.Conn, <-chan struct{}) {
	near, far := net.Pipe()
	ended := make(chan struct{})
	// Either copy's failure reaches gRPC as a closed connection.
	go func() {
		_, _ = io.Copy(far, in)
		far.Close()
		// A process cannot be reaped while its output waits to be read.
		_, _ = io.Copy(io.Discard, in)
		close(ended)
	}()
	go func() {
		_, _ = io.Copy(out, far)
		_, _ = io.Copy(io.Discard, far)
	}()
	return near, ended
}
