package apps

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// Options say how a program is run, now or by its wrapper.
type Options struct {
	// Program overrides the profile's.
	Program                                 string
	Allow, AllowRead, AllowWrite, AllowExec []string
	Hosts                                   load.HostFlags
	Ports                                   []uint16
	NoNetwork                               bool
	Rules                                   []string
	Params                                  map[string]string
	ClearEnv                                bool
	KeepEnv, PassEnv                        []string
	Log, Enforce                            string
	// Wrapper is the path of the wrapper that gave these options, if one did.
	Wrapper string
}

// Bind defines a flag for each option. The flags add to what the options hold already.
func (o *Options) Bind(flags *pflag.FlagSet) {
	flags.StringVarP(&o.Program, "app", "a", o.Program, "the program is at `PATH` (default: the header's, else on PATH)")
	flags.Func("allow", "also allow reading and writing `PATH` and what is below it", appendTo(&o.Allow))
	flags.Func("allow-read", "also allow reading `PATH` and what is below it", appendTo(&o.AllowRead))
	flags.Func("allow-write", "also allow writing `PATH` and what is below it", appendTo(&o.AllowWrite))
	flags.Func("allow-exec", "also allow reading and running `PATH` and what is below it", appendTo(&o.AllowExec))
	flags.Var(&o.Hosts.Allow, "allow-host", "reach only hosts that match `PATTERN`, or that the profile names")
	flags.Var(&o.Hosts.Deny, "deny-host", "never reach hosts that match `PATTERN`")
	flags.Func("allow-port", "also allow connecting to and listening on the loopback TCP port `N`", o.addPorts)
	flags.BoolVar(&o.NoNetwork, "no-network", o.NoNetwork, "allow no IP traffic, but on the ports of --allow-port")
	flags.Func("rule", "add the SBPL `TEXT` after the profile", appendTo(&o.Rules))
	flags.FuncP("define", "D", "set a parameter of the profile, as `KEY=VALUE`", o.define)
	flags.Func("pass-env", "pass on the variable `NAME`, although it looks like a secret", appendNamesTo(&o.PassEnv))
	flags.BoolVar(&o.ClearEnv, "clear-env", o.ClearEnv, "start the program with an empty environment")
	flags.Func("keep-env", "the same, but keep the variable `NAME`", appendNamesTo(&o.KeepEnv))
	flags.StringVar(&o.Log, "log", o.Log, "append each denial to `FILE`, as JSON Lines")
	flags.Func("enforce", "on Linux, the `MODE`: exact (the default) or kernel", o.setMode)
	flags.StringVar(&o.Wrapper, "wrapper", o.Wrapper, "")
	flags.Lookup("wrapper").Hidden = true
}

// Parse adds the flags that args start with, and returns what follows them.
func (o *Options) Parse(args []string) ([]string, error) {
	flags := o.flagSet()
	err := flags.Parse(args)
	return flags.Args(), err
}

func (o *Options) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.SetOutput(io.Discard)
	o.Bind(flags)
	return flags
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		if strings.TrimSpace(value) == "" {
			return errors.New("it is empty")
		}
		// The last of two rules decides, so a repeated value moves to the end.
		*list = append(slices.DeleteFunc(*list, func(earlier string) bool { return earlier == value }), value)
		return nil
	}
}

func appendNamesTo(list *[]string) func(string) error {
	return func(value string) error {
		for name := range strings.SplitSeq(value, ",") {
			if strings.Contains(name, "=") || appendTo(list)(strings.TrimSpace(name)) != nil {
				return errors.New("it must be the name of a variable, or several with commas between")
			}
		}
		return nil
	}
}

func (o *Options) addPorts(value string) error {
	for text := range strings.SplitSeq(value, ",") {
		port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
		if err != nil || port == 0 {
			return errors.New("a port is a number from 1 to 65535")
		}
		if !slices.Contains(o.Ports, uint16(port)) {
			o.Ports = append(o.Ports, uint16(port))
		}
	}
	return nil
}

func (o *Options) define(definition string) (err error) {
	key, value, found := strings.Cut(definition, "=")
	if !found || key == "" {
		return errors.New("it must be KEY=VALUE")
	}
	if o.Params == nil {
		o.Params = map[string]string{}
	}
	// The program gets it as a variable too, and may change its directory.
	if key == "TMPDIR" && value != "" && !filepath.IsAbs(value) {
		value, err = host.Physical(value)
	}
	o.Params[key] = value
	return err
}

func (o *Options) setMode(mode string) error {
	if mode != "exact" && mode != "kernel" {
		return errors.New("it must be exact or kernel")
	}
	o.Enforce = mode
	return nil
}

// Check refuses options that contradict each other.
func (o *Options) Check() error {
	switch {
	case o.NoNetwork && len(o.Hosts.Allow) > 0:
		return errors.New("--no-network leaves no host for --allow-host to allow; drop one of them")
	case o.Enforce == "kernel" && o.Log != "":
		return errors.New("kernel mode has no broker, and so no log; drop --log, or use --enforce exact")
	}
	return nil
}

func (o *Options) clearsEnvironment() bool { return o.ClearEnv || len(o.KeepEnv) > 0 }

// sharedFlags returns flags that "app run" and sandwitness-exec share.
func (o *Options) sharedFlags() []string {
	args := slices.Concat(o.Hosts.Arguments(), repeat("--keep-env", o.KeepEnv))
	for _, name := range slices.Sorted(maps.Keys(o.Params)) {
		args = append(args, "-D", name+"="+o.Params[name])
	}
	if o.ClearEnv {
		args = append(args, "--clear-env")
	}
	if o.Log != "" {
		args = append(args, "--log", o.Log)
	}
	if o.Enforce != "" {
		args = append(args, "--enforce", o.Enforce)
	}
	return args
}

// wrapperFlags returns the options as flags that mean the same in any working directory.
func (o Options) wrapperFlags() ([]string, error) {
	grants, err := o.grants()
	if err == nil && o.Log != "" {
		o.Log, err = filepath.Abs(o.Log)
	}
	args := slices.Concat(o.sharedFlags(), repeat("--rule", o.Rules), repeat("--pass-env", o.PassEnv))
	for _, g := range grants {
		args = append(args, g.flag, g.path)
	}
	for _, port := range o.Ports {
		args = append(args, "--allow-port", fmt.Sprint(port))
	}
	if o.NoNetwork {
		args = append(args, "--no-network")
	}
	return args, err
}

func repeat(flag string, values []string) (args []string) {
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}
