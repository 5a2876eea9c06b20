package confine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// A request is the command line.
type request struct {
	// name is what we were called, and args what followed.
	name string
	args []string

	files, texts, names []string
	policyFormat        string
	params              map[string]string
	importPaths         []string
	pledge              pledge.Spec
	hosts               load.HostFlags
	// added are the rules that "app run" lays after the policy, named for its flags.
	added []sbpl.Source

	enforce         string
	allowUnenforced []string
	log, record     string
	clearEnv        bool
	keepEnv         []string

	verbose, help, version bool
	// fromApp is set by "app run", whose flags the summary of denials then suggests. The help leaves it out.
	fromApp bool
	// fromWrapper is set as well when a patched program's wrapper made that call.
	fromWrapper bool
	// tempDir is the folder that "app run" made for this run, and that is removed after it.
	tempDir string
	// file is executed in place of command[0], which is then only its name.
	file    string
	command []string

	// policy is set once it has been compiled.
	policy *format.Policy
}

func usage(name string) string {
	return "usage: " + name + " [options] (-f FILE... | -p TEXT | -n NAME) [-D KEY=VALUE]... [--] COMMAND [ARGUMENT...]"
}

const help = `
Run a program, and all that it starts, under a sandbox profile.

  -f FILE                  read the policy from FILE: a profile, a pledge file, an agent's
                           settings or a specimen; repeat it to join a profile's fragments
  --policy-format NAME     read FILE in this format, whatever it looks like
  -p TEXT                  the profile itself
  -n NAME                  the profile NAME.sb, from --import-path or the system's
  -D KEY=VALUE             set a parameter of the profile
  --import-path DIR        also look for imports in DIR
  --allow-host PATTERN     reach only such hosts, as example.org or *.example.org:443
  --deny-host PATTERN      and never these; both may repeat, and take commas
  --promises WORDS         in place of a profile: pledge these, such as "stdio rpath"
  --unveil LETTERS:PATH    and show only these paths, such as r:/etc; it may repeat
  --enforce exact|kernel   on Linux: with the broker (the default), or without
  --allow-unenforced OPS   accept that kernel mode does not enforce these operations
  --log FILE               append each denial to FILE, as JSON Lines
  --record FILE            append each distinct access to FILE, and wait for every process
  --program FILE           execute FILE, with COMMAND as the name that it sees
  --clear-env              start the program with an empty environment
  --keep-env NAME          the same, but keep this variable; it may repeat, and takes commas
  --verbose                list where enforcement differs from the profile

The exit status is the program's, or else 64 for bad usage, 65 for a bad profile,
and 71 if the profile could not be applied or the program could not start.
`

// An option sets a switch, or takes a value.
type option struct {
	name string
	on   *bool
	take func(value string) error
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func (r *request) options() []option {
	return []option{
		{name: "-f", take: appendTo(&r.files)},
		{name: "--policy-format", take: func(name string) error { r.policyFormat = name; return nil }},
		{name: "-p", take: appendTo(&r.texts)},
		{name: "-n", take: appendTo(&r.names)},
		{name: "-D", take: r.define},
		{name: "--import-path", take: appendTo(&r.importPaths)},
		{name: "--allow-host", take: r.hosts.Allow.Set},
		{name: "--deny-host", take: r.hosts.Deny.Set},
		{name: "--promises", take: r.promise},
		{name: "--unveil", take: r.addUnveil},
		{name: "--enforce", take: r.setMode},
		{name: "--allow-unenforced", take: r.accept},
		{name: "--log", take: func(file string) error { r.log = file; return nil }},
		{name: "--record", take: func(file string) error { r.record = file; return nil }},
		{name: "--program", take: func(file string) error { r.file = file; return nil }},
		{name: "--clear-env", on: &r.clearEnv},
		{name: "--keep-env", take: r.keep},
		{name: "--add-rules", take: r.addRules},
		{name: "--temp-dir", take: func(dir string) error { r.tempDir = dir; return nil }},
		{name: "--from-app", on: &r.fromApp},
		{name: "--from-wrapper", on: &r.fromWrapper},
		{name: "--verbose", on: &r.verbose},
		{name: "--help", on: &r.help},
		{name: "-h", on: &r.help},
		{name: "--version", on: &r.version},
	}
}

// parse reads options as getopt does: up to the first word that is none, and
// with a value either attached or next.
func parse(name string, args []string) (*request, error) {
	r := &request{name: name, args: args, params: map[string]string{}}
	options := r.options()
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		word := args[0]
		if args = args[1:]; word == "--" {
			break
		}
		flag, value, attached := word[:2], word[2:], len(word) > 2
		if flag == "--" {
			flag, value, attached = strings.Cut(word, "=")
		}
		i := slices.IndexFunc(options, func(o option) bool { return o.name == flag })
		switch {
		case i < 0:
			return nil, unknownOption(flag, options)
		case options[i].on != nil && attached:
			return nil, fmt.Errorf("%s takes no value", flag)
		case options[i].on != nil:
			*options[i].on = true
			continue
		case !attached && len(args) == 0:
			return nil, fmt.Errorf("%s needs a value", flag)
		case !attached:
			value, args = args[0], args[1:]
		}
		if err := options[i].take(value); err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, value, err)
		}
	}
	r.command = args
	return r, r.check()
}

func unknownOption(flag string, options []option) error {
	var names []string
	for _, o := range options {
		names = append(names, o.name)
	}
	if nearest := spelling.Nearest(flag, names); nearest != "" && len(flag) > 2 {
		return fmt.Errorf("there is no option %s; did you mean %s?", flag, nearest)
	}
	return fmt.Errorf("there is no option %s; --help lists them", flag)
}

func (r *request) check() error {
	switch policies := min(len(r.files), 1) + len(r.texts) + len(r.names); {
	case r.help || r.version:
		return nil
	case r.pledges() && (policies > 0 || len(r.params) > 0):
		return errors.New("--promises and --unveil take the place of a profile, so they go with none of -f, -p, -n and -D")
	case !r.pledges() && policies != 1:
		return errors.New("give exactly one of -f, -p and -n, or else --promises or --unveil")
	case r.policyFormat != "" && len(r.files) == 0:
		return errors.New("--policy-format says how to read the file of -f, and there is none")
	case len(r.command) == 0:
		return errors.New("there is no command to run")
	case r.record != "" && r.enforce == "kernel":
		return errors.New("--record needs a profile, in exact mode")
	case r.enforce == "kernel" && r.log != "":
		return errors.New("kernel mode has no broker, and so no log; drop --log, or use --enforce exact")
	}
	return nil
}

func (r *request) define(definition string) error {
	key, value, found := strings.Cut(definition, "=")
	if !found || key == "" {
		return errors.New("it must be KEY=VALUE")
	}
	r.params[key] = value
	return nil
}

func (r *request) addRules(value string) error {
	name, text, found := strings.Cut(value, "=")
	if !found || name == "" {
		return errors.New("it must be NAME=TEXT")
	}
	r.added = append(r.added, sbpl.Source{Name: name, Text: []byte(text)})
	return nil
}

func (r *request) setMode(mode string) error {
	if mode != "exact" && mode != "kernel" {
		return errors.New("it must be exact or kernel")
	}
	r.enforce = mode
	return nil
}

func (r *request) accept(operations string) error {
	for operation := range strings.SplitSeq(operations, ",") {
		r.allowUnenforced = append(r.allowUnenforced, strings.TrimSpace(operation))
	}
	return nil
}

func (r *request) keep(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		if name == "" || strings.Contains(name, "=") {
			return errors.New("it must be the name of a variable")
		}
		r.keepEnv = append(r.keepEnv, name)
	}
	return nil
}
