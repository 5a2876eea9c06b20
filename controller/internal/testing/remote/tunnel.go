package remote

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
)

const (
	// greeting ends whatever a login script prints. gRPC follows it.
	greeting = "sandwitness-remote 1\n"
	// maxPreamble is how much a login script may print before the greeting.
	maxPreamble = 64 << 10
	// loginTimeout is longer than ssh's own for connecting, so that ssh names the cause.
	loginTimeout = 30 * time.Second
)

// tunnel starts ssh, and returns a client through which all the runners of the host are reached.
func tunnel(ctx context.Context, host string, arguments []string) (*launch.Client, error) {
	client := &launch.Client{}
	login, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	err := logIn(login, client, arguments)
	if err == nil {
		return client, nil
	}
	client.Close()
	if login.Err() != nil {
		err = errors.New("no answer within " + loginTimeout.String())
	}
	return nil, launch.Failure(ctx, "cannot start Sandwitness on %s: %w%s\nhint: ssh must log in without asking anything; --remote-binary says where sandwitness is there",
		host, err, client.Process.HowItEnded())
}

func logIn(ctx context.Context, client *launch.Client, arguments []string) error {
	// ssh needs our environment for its agent, and for whatever the user's config refers to.
	ssh, stdin, err := launch.StartPiped("ssh", arguments...)
	client.Process = ssh
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = ssh.Kill(ctx) })()
	// The far side sends nothing after the greeting until we do, so the buffer holds no gRPC bytes.
	lines := bufio.NewReader(io.LimitReader(ssh.Stdout(), maxPreamble))
	for line := ""; !strings.HasSuffix(line, greeting); {
		if line, err = lines.ReadString('\n'); err != nil {
			ssh.Stdout().Close()
			return errors.New("ssh did not reach it")
		}
	}
	stream, _ := splice(ssh.Stdout(), stdin)
	conn, err := grpc.NewClient("passthrough:///ssh", append(launch.DialOptions(),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return stream, nil }),
	)...)
	if err == nil {
		client.Connect(conn)
	}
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
