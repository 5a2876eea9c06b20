package launch

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
	"github.com/sandwitness/sandwitness/runners/internal/seatbelt/libsandbox"
)

// A Description is a profile as libsandbox takes it.
type Description struct{ Program *seatbelt.Program }

// A Plan is a description, with what the preparing process keeps.
type Plan struct {
	Description
	Files    []*os.File
	Warnings []string
	// Proxy is set if the policy names hosts. The preparing process must stay unconfined to
	// serve it, give the confined one its variables, and close it.
	Proxy *gateway.Proxy
}

// Library opens libsandbox.
var Library = sync.OnceValues(libsandbox.Open)

// Prepare has libsandbox judge the profile, whether or not the model could compile it.
func Prepare(p *format.Policy, options Options) (_ *Plan, err error) {
	if p.Format.Name == format.Pledge {
		return nil, badRequest("macOS cannot enforce a policy in the format %s; give a profile", p.Format.Name)
	}
	if err := options.refuseLinuxOptions("macOS"); err != nil {
		return nil, err
	}
	program, err := seatbelt.Link(p)
	if err != nil {
		return nil, err
	}
	library, err := Library()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Description: Description{program}}
	if p.Model != nil && p.Model.NamesHosts() {
		if plan.Proxy, err = gateway.Listen(p.Model, gateway.Config{Fixed: options.FixedHosts, Env: os.Environ(), LooksUpProxies: true}); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				plan.Proxy.Close()
			}
		}()
		program.ShutToProxy(plan.Proxy.Address.Port(), plan.Proxy.UserPorts)
	}
	profile, err := library.Compile(program)
	switch fault := p.Fault(); {
	case errors.Is(err, libsandbox.ErrRefused) && fault != nil:
		return nil, fmt.Errorf("%w; %w", fault, err)
	case errors.Is(err, libsandbox.ErrRefused):
		return nil, diag.Errorf(diag.BadPolicy, diag.Position{}, "%v", err)
	case err != nil:
		return nil, err
	}
	library.Free(profile)
	if p.Model == nil {
		plan.Warnings = []string{"the model cannot compile this profile, so it is left to libsandbox: " + p.Fault().Error()}
	}
	return plan, nil
}

// Apply confines the calling process.
func (d *Description) Apply([]int) (confined *bool, err error) {
	library, err := Library()
	if err != nil {
		return nil, err
	}
	profile, err := library.Compile(d.Program)
	if err != nil {
		return nil, err
	}
	return nil, library.Apply(profile)
}

// Narrow cannot be reached, as no pledge is ever applied here.
func Narrow(pledge.Promises) error { return errors.ErrUnsupported }
