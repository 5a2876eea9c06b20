package cli

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/managing/plugincheck"
	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
)

func (a *app) conformCommand() *cobra.Command {
	var options plugincheck.Options
	var id, service string
	var timeoutMS uint32
	command := &cobra.Command{
		Use:   "conform {NAME | PATH | --id ID | --service-name NAME}",
		Short: "Test whether a runner keeps to the protocol",
		Long: `Run the protocol's conformance suite against a runner, for the attempts that it
declares. A PATH has a slash in it, and is run as it is, with no signature.

A runner with a format of its own needs --allow. Each FILE is a specimen, or
holds what a specimen has under "policy".`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if timeoutMS == 0 {
				return usageError(command, errors.New("--timeout-ms must be more than 0"))
			}
			options.Timeout = time.Duration(timeoutMS) * time.Millisecond
			binary, err := conformTarget(command, args, id, service)
			if err != nil {
				return err
			}
			ctx, stop := interruptible()
			defer stop()
			result, err := plugincheck.Run(ctx, binary, options)
			return show(a, command, (*report.Terminal).Conformance, result, err)
		},
	}
	flags := command.Flags()
	flags.StringVar(&id, "id", "", "test the installed runner with this `ID`")
	flags.StringVar(&service, "service-name", "", "test the installed runner with this service `NAME`")
	flags.StringVar(&options.Allow, "allow", "", "`FILE` holds a policy that allows everything")
	flags.StringVar(&options.Deny, "deny", "", "`FILE` holds a policy that refuses writing under ${WORK}/guarded")
	flags.Uint32Var(&timeoutMS, "timeout-ms", 10_000, "give each check `N` milliseconds")
	return command
}

func conformTarget(command *cobra.Command, args []string, id, service string) (launch.Binary, error) {
	names := slices.DeleteFunc([]string{id, service}, func(name string) bool { return name == "" })
	switch {
	case len(args)+len(names) != 1:
		return launch.Binary{}, usageError(command, errors.New("name exactly one runner"))
	case len(args) == 0:
		return launch.Named(registry.Selector{ID: id, ServiceName: service})
	case strings.Contains(args[0], "/"):
		path, err := filepath.Abs(args[0])
		return launch.Binary{Name: filepath.Base(path), Path: path}, err
	}
	return launch.Named(registry.Selector{Name: args[0]})
}
