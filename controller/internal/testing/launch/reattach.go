package launch

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/hashicorp/go-plugin"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// reattach connects to a runner that its author started, at PID:SOCKET. The process
// is not ours: it is neither verified nor killed, and may be stopped at a breakpoint.
func reattach(ctx context.Context, address string) (*Runner, error) {
	number, socket, _ := strings.Cut(address, ":")
	pid, err := strconv.Atoi(number)
	if err != nil || pid <= 0 || socket == "" {
		return nil, fmt.Errorf("--reattach takes PID:SOCKET, not %q\nhint: a runner started with --reattach prints it", address)
	}
	r := newRunner(Binary{Path: socket}, "", func() string { return "" })
	r.PID, r.reattached = pid, true
	config := r.clientConfig()
	config.Reattach = &plugin.ReattachConfig{
		Protocol:        plugin.ProtocolGRPC,
		ProtocolVersion: runnerv1.ProtocolVersion,
		Addr:            &net.UnixAddr{Net: "unix", Name: socket},
		Pid:             pid,
		Test:            true,
	}
	if err := r.dial(ctx, config); err != nil {
		r.Close()
		return nil, Failure(ctx, "no runner answers at %s: %w\nhint: a runner started with --reattach serves one command; start it again", socket, err)
	}
	r.Name = r.Self.GetName()
	return r, nil
}
