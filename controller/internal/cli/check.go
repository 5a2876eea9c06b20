package cli

import (
	"cmp"
	"fmt"
	"os"
	"path"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/output/report"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
)

func (a *app) checkCommand() *cobra.Command {
	var flags modelFlags
	var mode string
	var strict bool
	var ignored []string
	sarif := host.Output{Flag: "--sarif", Kind: inspect.SARIF}
	command := &cobra.Command{
		Use:   "check {POLICY | DIR}",
		Short: "Compile and lint a policy, and say how this machine would enforce it",
		Long: `Compile a policy, and list its errors, likely mistakes, parameters and imports.
POLICY is a profile, or a specimen with every cell of its matrix. Unless it is
for another system or other entitlements, also apply it to an idle process, and
say which layer enforces what.

With DIR, check every policy and specimen below it, from the model alone.

The comment "; sandwitness:ignore CODE" on or above a line silences a finding.
--ignore CODE silences all that have the code, in any format.

The exit status is 0 if it compiles, and 2 for bad usage. It is 1 if it does not
compile, an agent's settings have an error, --strict meets a finding, or DIR
holds no policy.`,
		Example: `  sandwitness check -D WORKSPACE="$PWD" agent.sb
  sandwitness check --os macos -f base.sb -f net.sb
  sandwitness check --strict --sarif lint.sarif .`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := host.CheckOutputs(sarif); err != nil {
				return err
			}
			if len(args) == 1 && len(flags.files) == 0 && isFolder(args[0]) {
				return a.checkFolder(command, args[0], &flags, ignored, strict, sarif)
			}
			variants, err := flags.loadVariants(command, args, load.AllVariants)
			if err != nil {
				return err
			}
			checkup, variant := inspect.CheckVariants(variants)
			loaded, err := variant.Policy, variant.Fault()
			if checkup == nil {
				return err
			}
			if err != nil && !a.wantsJSON(command) {
				// The view shows the error in full.
				err = envelope.OutcomeOf(err).Errorf("the policy does not compile")
			}
			if err == nil && loaded.Environment.OS == host.OS() && flags.entitlements == "" && len(loaded.Environment.Entitlements) == 0 {
				dryRun(checkup, loaded, &flags, mode)
			}
			if err != nil && host.OS() == "macos" && loaded.LeftToMacOS() {
				if dryRun(checkup, loaded, &flags, mode); checkup.Enforcement != nil {
					err = envelope.OutcomeOf(err).Errorf("macOS accepts the profile, so it runs, but the model cannot read it and predicts nothing: %v", loaded.Fault())
				}
			}
			err = cmp.Or(err, checkup.Judge(ignored, strict))
			err = cmp.Or(sarif.Replace(checkup.WriteSARIF), err)
			return show(a, command, (*report.Terminal).Check, checkup, err)
		},
	}
	flags.register(command.Flags())
	registerEnforce(command.Flags(), &mode)
	command.Flags().BoolVar(&strict, "strict", false, "exit with status 1 if there is any finding")
	command.Flags().StringSliceVar(&ignored, "ignore", nil, "leave out the findings with this `CODE`; may be repeated")
	command.Flags().StringVar(&sarif.Path, "sarif", "", "write the findings to `FILE` as SARIF, for code scanning")
	return command
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (a *app) checkFolder(command *cobra.Command, folder string, flags *modelFlags, ignored []string, strict bool, sarif host.Output) error {
	for _, name := range []string{"enforce", "policy-format"} {
		if command.Flags().Changed(name) {
			return usageError(command, fmt.Errorf("--%s is for one policy, and %s is a folder", name, folder))
		}
	}
	options, err := flags.options()
	if err != nil {
		return err
	}
	checkup, err := inspect.CheckFolder(folder, options)
	if checkup == nil {
		return err
	}
	err = cmp.Or(err, checkup.Judge(ignored, strict))
	return show(a, command, (*report.Terminal).Folder, checkup, cmp.Or(sarif.Replace(checkup.WriteSARIF), err))
}

// askMacOS fails unless the system can apply a policy.
func askMacOS(loaded *format.Policy) error {
	ctx, stop := interruptible()
	defer stop()
	_, err := pool.DryRun(ctx, policywire.Encode(loaded.Document), pool.Options{Params: loaded.Params})
	return err
}

func dryRun(checkup *inspect.Checkup, loaded *format.Policy, flags *modelFlags, mode string) {
	ctx, stop := interruptible()
	defer stop()
	options := pool.Options{Params: loaded.Params, ImportPaths: flags.importPaths, Enforce: mode}
	request := policywire.Encode(loaded.Document)
	// A runner would start a relative path in a ${WORK} of its own.
	for _, unveil := range request.GetPledge().GetUnveil() {
		if !path.IsAbs(unveil.Path) {
			unveil.Path = format.Escape(loaded.Environment.Dir) + "/" + unveil.Path
		}
	}
	var err error
	if checkup.Enforcement, err = pool.DryRun(ctx, request, options); err != nil {
		checkup.EnforcementError = envelope.Text(err.Error())
	}
}
