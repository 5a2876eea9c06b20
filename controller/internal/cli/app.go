package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/controller/internal/confining/apps"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/internal/startup"
)

type appFlags struct {
	library apps.Library
	options apps.Options
	shim    string
	reset   bool
}

func (f *appFlags) location(flags *pflag.FlagSet) {
	flags.StringVarP(&f.options.Program, "app", "a", "", "the program is at `PATH` (default: the header's, else on PATH)")
}

func (f *appFlags) shimDir(flags *pflag.FlagSet) {
	flags.StringVar(&f.shim, "shim", "", "the wrapper is in `DIR`, and the program is not touched")
}

func (f *appFlags) resetFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&f.reset, "reset", false, "drop the options of an earlier patch, which are otherwise kept")
}

func (a *app) appCommand() *cobra.Command {
	f := &appFlags{}
	list := &cobra.Command{
		Use: "list", Short: "List the profiles", Args: exactArgs(0),
		RunE: perform(a, (*report.Terminal).Apps, func(context.Context, []string) (*apps.Listing, error) {
			return f.library.List()
		}),
	}
	show := &cobra.Command{
		Use: "show NAME", Short: "Print a profile", Args: exactArgs(1),
		RunE: perform(a, (*report.Terminal).App, func(_ context.Context, args []string) (*apps.Profile, error) {
			profile, err := f.library.Find(args[0])
			if err != nil {
				return nil, err
			}
			return profile.Expanded(), nil
		}),
	}
	patch := &cobra.Command{
		Use: "patch NAME", Short: "Put a wrapper in a program's place, so that it always runs confined", Args: exactArgs(1),
		RunE: perform(a, (*report.Terminal).Patched, func(_ context.Context, args []string) (*apps.Change, error) {
			profile, err := f.library.Find(args[0])
			if err != nil {
				return nil, err
			}
			if err := f.options.Check(); err != nil {
				return nil, err
			}
			profile.AskMacOS = askMacOS
			return profile.Patch(f.options, f.shim, f.reset)
		}),
	}
	f.options.Bind(patch.Flags())
	f.shimDir(patch.Flags())
	f.resetFlag(patch.Flags())
	unpatch := &cobra.Command{
		Use: "unpatch NAME|PROGRAM", Short: "Put a patched program back", Args: exactArgs(1),
		RunE: perform(a, (*report.Terminal).Unpatched, func(_ context.Context, args []string) (*apps.Change, error) {
			return f.library.Unpatch(args[0], f.options.Program, f.shim)
		}),
	}
	f.location(unpatch.Flags())
	f.shimDir(unpatch.Flags())
	run := a.appRunCommand(f)

	command := group("app", "Run and patch programs that have a profile", list, show, run, patch, unpatch)
	command.Long = `Run and patch programs that have a profile. NAME is a short name, or a profile's path.
A profile that names no host allows its ports on every host; --allow-host limits it.`
	command.PersistentFlags().StringArrayVar(&f.library.Dirs, "profiles", nil, "look for profiles in `DIR` first")
	command.PersistentFlags().StringVar(&f.library.PavoConfig, "pavo-config", "", "read pavo's configuration from `FILE`")
	f.options.Bind(command.Flags())
	f.shimDir(command.Flags())
	f.resetFlag(command.Flags())
	spellAsFlags(command, list, run, patch, unpatch)
	return command
}

// spellAsFlags gives parent Buckle Up's spellings: -l, -r NAME, -p NAME and -u NAME.
func spellAsFlags(parent, list *cobra.Command, named ...*cobra.Command) {
	flags := parent.Flags()
	flags.SetInterspersed(false)
	flags.BoolP("list", "l", false, `the same as "app list"`)
	names := []string{"list"}
	for _, c := range named {
		flags.StringP(c.Name(), c.Name()[:1], "", "the same as \"app "+c.Name()+" `NAME`\"")
		names = append(names, c.Name())
	}
	parent.MarkFlagsMutuallyExclusive(names...)
	parent.Args = cobra.ArbitraryArgs
	parent.RunE = func(_ *cobra.Command, args []string) error {
		for _, c := range append(named, list) {
			if !flags.Changed(c.Name()) {
				continue
			}
			if c != list {
				args = append([]string{flags.Lookup(c.Name()).Value.String()}, args...)
			}
			if err := c.ValidateArgs(args); err != nil {
				return err
			}
			return c.RunE(c, args)
		}
		if err := cobra.NoArgs(parent, args); err != nil {
			return usageError(parent, err)
		}
		return parent.Help()
	}
}

// programArguments takes NAME and what follows it. If the profile names no program, more flags and then a command follow.
func (f *appFlags) programArguments(profile *apps.Profile, args []string) ([]string, error) {
	// "learn -- COMMAND" made the profile, so the same words run it. No program's name starts with a dash.
	learnedCommand := profile.IsLearned() && f.options.Program == "" && len(args) > 2 && args[1] == "--" && !strings.HasPrefix(args[2], "-")
	if !profile.TakesCommand(f.options) && !learnedCommand {
		return args[1:], nil
	}
	rest, err := f.options.Parse(args[1:])
	switch {
	case err != nil || f.options.Program != "":
		return rest, err
	case len(rest) == 0:
		return nil, fmt.Errorf("%s names no program, so give one: sandwitness app run %[1]s -- COMMAND", args[0])
	}
	f.options.Program = rest[0]
	return rest[1:], nil
}

func (a *app) appRunCommand(f *appFlags) *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] NAME [ARGUMENT...]",
		Short: "Run a program under its profile; all after NAME is the program's",
		Long: `Run a program under its profile. All after NAME is the program's.
For a profile that names no program, such as agent, write: run NAME [flags] -- COMMAND [ARGUMENT...]
A learned profile takes a command too: run [flags] NAME -- COMMAND [ARGUMENT...]`,
		RunE: exitWith(a, "cannot run", func(command *cobra.Command, args []string) (int, error) {
			if len(args) == 0 {
				return badUsage(command, errors.New("name a profile"))
			}
			profile, err := f.library.Find(args[0])
			if err != nil {
				return exitBadProfile, err
			}
			arguments, err := f.programArguments(profile, args)
			if err = cmp.Or(err, f.options.Check()); err != nil {
				return badUsage(command, err)
			}
			launch, err := profile.Launch(f.options, arguments, startup.Environment())
			if errors.Is(err, apps.ErrNoProgram) {
				return exitCannotStart, err
			} else if err != nil {
				return exitBadProfile, err
			}
			for _, note := range launch.Notes {
				command.PrintErrln("sandwitness:", note)
			}
			defer launch.Abandon() // execConfined returns only if it fails.
			return execConfined(launch.Args, launch.Env)
		}),
	}
	command.Flags().SetInterspersed(false)
	command.SetFlagErrorFunc(exitWith(a, "cannot run", badUsage))
	f.options.Bind(command.Flags())
	return command
}
