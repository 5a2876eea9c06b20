package apps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/confining/script"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/shell"
)

// after returns the options laid over those of the wrapper at path, if there is one, and a warning about that.
func (o Options) after(path string) (_ Options, warnings []string, err error) {
	if _, wrapped := readWrapper(path); !wrapped {
		return o, nil, nil
	}
	both, kept, err := wrapperOptions(path)
	if err == nil {
		err = both.add(o)
	}
	if err != nil {
		return o, nil, fmt.Errorf("cannot keep the earlier options of %s: %w\nhint: --reset drops them", path, err)
	}
	if len(kept) > 0 {
		warnings = []string{"the earlier options are kept (--reset drops them): " + shell.Join(kept...)}
	}
	return both, warnings, nil
}

// wrapperOptions reads back what [Profile.command] wrote, as options and as flags.
func wrapperOptions(path string) (o Options, flags []string, err error) {
	const firstFlag = 3 // after "sandwitness app run"
	s, err := script.Read(path)
	if err != nil || len(s.Command) < firstFlag {
		return o, nil, cmp.Or(err, errors.New("it has been edited"))
	}
	set := o.flagSet()
	set.String("pavo-config", "", "")
	if err := set.Parse(s.Command[firstFlag:]); err != nil {
		return o, nil, err
	}
	flags, err = o.wrapperFlags()
	o.Wrapper = ""
	return o, flags, err
}

// add takes in later options. What both have is kept once.
func (o *Options) add(later Options) error {
	o.Hosts.Allow = slices.DeleteFunc(o.Hosts.Allow, func(p hosts.Pattern) bool { return slices.Contains(later.Hosts.Allow, p) })
	o.Hosts.Deny = slices.DeleteFunc(o.Hosts.Deny, func(p hosts.Pattern) bool { return slices.Contains(later.Hosts.Deny, p) })
	flags, err := later.wrapperFlags()
	if err != nil {
		return err
	}
	if _, err := o.Parse(flags); err != nil {
		return err
	}
	return o.Check()
}
