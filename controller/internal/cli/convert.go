package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

func convertCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "convert SPECIMEN",
		Short: "Print a YAML specimen as JSON, which may be far larger",
		Args:  exactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := host.ReadFile(args[0], document.MaxBytes)
			if err != nil {
				return err
			}
			if text, err = document.YAMLToJSON(args[0], text, load.CheckFolding); err != nil {
				return err
			}
			_, err = os.Stdout.Write(text)
			return err
		},
	}
}
