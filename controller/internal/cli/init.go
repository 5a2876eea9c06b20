package cli

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/reviewing/scaffold"
	"github.com/sandwitness/sandwitness/internal/host"
)

func initCommand() *cobra.Command {
	var flags modelFlags
	var output string
	command := &cobra.Command{
		Use:   "init POLICY",
		Short: "Write a starting specimen, with steps that test each rule of a policy",
		Example: `  sandwitness init agent.sb -o agent.yaml
  sandwitness test --coverage agent.yaml`,
		RunE: func(command *cobra.Command, args []string) error {
			paths := slices.Concat(flags.files, args)
			if len(flags.files) == 0 || len(args) > 0 {
				if err := exactArgs(1)(command, paths); err != nil {
					return err
				}
			}
			options, err := flags.options()
			if err != nil {
				return err
			}
			if err := host.CheckOutputs(host.Output{Flag: "-o", Path: output}); err != nil {
				return err
			}
			text, err := scaffold.Specimen(paths, options, filepath.Dir(output))
			if err != nil {
				return err
			}
			if output != "" {
				return host.WriteNew(output, text)
			}
			_, err = os.Stdout.Write(text)
			return err
		},
	}
	flags.register(command.Flags())
	command.Flags().StringVarP(&output, "output", "o", "", "write the specimen to `FILE`, which must not exist")
	return command
}
