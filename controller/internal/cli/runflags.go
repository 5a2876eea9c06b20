package cli

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/controller/internal/testing/pool"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/specimens"
)

const (
	defaultTimeoutMS = 240_000
	defaultLogLast   = "10s"
)

// runFlags are the flags of every command that runs specimens.
type runFlags struct {
	model           modelFlags
	predict         bool
	direct          pool.Options
	timeoutMS       int64
	instrumentation string
}

func (r *runFlags) register(flags *pflag.FlagSet) {
	r.model.registerInputs(flags)
	flags.BoolVar(&r.predict, "predict", false, "attempt nothing, and judge every step on the model")
	r.model.registerTarget(flags, "with --predict, ")
	o := &r.direct
	flags.StringVar(&o.Runner, "runner", "", "use the runner called `NAME`")
	flags.StringVar(&o.RunnerMode, "runner-mode", "", "override the specimen's runner `MODE`: standard, debuggable, byoxpc or machme")
	flags.StringVar(&r.instrumentation, "instrumentation", "", "replace the specimen's instrumentation with `JSON|@FILE`")
	flags.Int64Var(&r.timeoutMS, "timeout-ms", defaultTimeoutMS, "give up on a specimen after `N` milliseconds")
	flags.StringVar(&o.LogLast, "log-last", defaultLogLast, "read a system log this `SPAN` back")
	flags.BoolVar(&o.NoLogCapture, "no-log-capture", false, "do not read the sandbox's log")
	registerEnforce(flags, &o.Enforce)
	flags.StringSliceVar(&o.AllowUnenforced, "allow-unenforced", nil, "let these `OPERATIONS` go unenforced where the back end cannot bind them")
	flags.BoolVar(&o.AllowDestructive, "allow-destructive", false, "let file steps remove or alter what exists outside ${WORK} (only the policy binds run and spawn)")
	flags.StringVar(&o.WorkDir, "work-dir", "", "make ${WORK} under `DIR` (default: the user's cache directory)")
	flags.StringVar(&o.RemoteBinary, "remote-binary", "", "the `PATH` of sandwitness on an ssh host (default: found on its PATH)")
}

// options checks the flags. They are returned even beside an error, for its envelope.
func (r *runFlags) options() (pool.Options, error) {
	o := r.direct
	o.ImportPaths = r.model.importPaths
	if r.timeoutMS <= 0 {
		return o, errors.New("--timeout-ms must be at least 1")
	}
	o.Timeout = time.Duration(min(r.timeoutMS, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond

	if !slices.Contains([]string{"", "standard", "debuggable", "byoxpc", "machme"}, o.RunnerMode) {
		return o, fmt.Errorf("--runner-mode must be standard, debuggable, byoxpc or machme, not %q\nhint: --runner takes a runner's name", o.RunnerMode)
	}
	if !regexp.MustCompile(`^[0-9]+[smhd]?$`).MatchString(o.LogLast) {
		return o, fmt.Errorf("--log-last must be a span such as 10s or 2m, not %q", o.LogLast)
	}
	for i, operation := range o.AllowUnenforced {
		o.AllowUnenforced[i] = strings.TrimSpace(operation)
	}
	var err error
	if o.Params, err = r.model.params(); err != nil {
		return o, err
	}
	if r.predict {
		if o.Predict, err = r.model.target(); err != nil {
			return o, err
		}
	} else if r.model.system != "" || r.model.entitlements != "" {
		return o, errors.New("--os and --entitlements need --predict\nhint: a real run happens on this system, with its runner's entitlements")
	}
	o.Ports, err = r.ports()
	return o, err
}

func (r *runFlags) ports() ([]specimens.Port, error) {
	if r.instrumentation == "" {
		return nil, nil
	}
	name, data := "--instrumentation", []byte(r.instrumentation)
	if path, isFile := strings.CutPrefix(r.instrumentation, "@"); isFile {
		var err error
		if data, err = host.ReadFile(path, document.MaxBytes); err != nil {
			return nil, fmt.Errorf("--instrumentation: %w", err)
		}
		name = path
	}
	ports, err := specimens.ParseInstrumentation(name, data)
	// Even an empty list replaces the specimen's.
	return append([]specimens.Port{}, ports...), err
}

func registerEnforce(flags *pflag.FlagSet, mode *string) {
	flags.Var(choice{mode, "MODE", []string{"exact", "kernel"}}, "enforce", "on Linux, enforce with the broker (exact, the default) or without it (kernel)")
}
