package cli

import (
	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/fleet"
	"github.com/sandwitness/sandwitness/controller/internal/report"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can enforce, and what to do about the rest",
		Long: `Ask each runner what this machine can enforce, and what to do about the
rest. A facility that the kernel lacks is a finding; the exit status is nonzero
only when the built-in runners are missing or one of them does not start.`,
		Args: exactArgs(0),
		Run: func(command *cobra.Command, _ []string) {
			ctx, stop := interruptible()
			defer stop()
			diagnosis, err := fleet.Diagnose(ctx)
			emit(a, command, envelope.New("doctor", diagnosis, err), (*report.Terminal).Doctor)
		},
	}
}
