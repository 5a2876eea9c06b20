package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/testing/remote"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:    remote.ServeCommand,
		Short:  "Serve this machine's runners on stdin and stdout, for --host",
		Hidden: true,
		Args:   exactArgs(0),
		RunE: func(*cobra.Command, []string) error {
			ctx, stop := interruptible()
			defer stop()
			// A write to a lost connection would otherwise kill us before we had cleaned up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return remote.Serve(ctx, os.Stdin, os.Stdout)
		},
	}
}
