package cli

import (
	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/managing/doctor"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/testing/recorded"
)

func (a *app) doctorCommand() *cobra.Command {
	var verdicts bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine can enforce, and what to do about the rest",
		Long: `Ask each runner what this machine can enforce, and what to do about the
rest. A facility that the kernel lacks is a finding; the exit status is nonzero
only when the built-in runners are missing or one of them does not start.

With --conformance, try the recorded verdicts of Seatbelt and pledge for real,
and exit with 1 if this kernel or the model differs from one.`,
		Args: exactArgs(0),
		Run: func(command *cobra.Command, _ []string) {
			ctx, stop := interruptible()
			defer stop()
			if verdicts {
				result, err := recorded.Run(ctx)
				emit(a, command, envelope.New("doctor_conformance", result, err), (*report.Terminal).Verdicts)
				return
			}
			diagnosis, err := doctor.Diagnose(ctx)
			emit(a, command, envelope.New("doctor", diagnosis, err), (*report.Terminal).Doctor)
		},
	}
	command.Flags().BoolVar(&verdicts, "conformance", false, "try the recorded verdicts on this machine, and print those that differ")
	return command
}
