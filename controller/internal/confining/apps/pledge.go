package apps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

func (c *confinement) pledgeOfPavo(p *Profile, grants []grant) error {
	spec, err := p.pavo.spec()
	if err != nil {
		return err
	}
	return c.usePledge(spec, &pledge.Spec{File: p.File, Unveil: p.pavo.unveils()}, grants, "the execpromises of "+p.Name)
}

// physicalPledge returns the policy with physical paths, if it is a pledge that flags can spell out.
func (c *confinement) physicalPledge() (pledge.Spec, bool) {
	if c.compiled.Pledge == nil || c.document.Pledge.ExecPromises != nil {
		return pledge.Spec{}, false
	}
	spec := pledge.Spec{Promises: c.document.Pledge.Promises}
	for _, u := range c.compiled.Pledge.Unveiled {
		spec.Unveil = append(spec.Unveil, pledge.Path{Name: u.Path, Letters: u.Letters})
	}
	return spec, true
}

// usePledge takes a spec whose paths are physical, and the spec as it was written.
// where says where its promises are written.
func (c *confinement) usePledge(spec pledge.Spec, written *pledge.Spec, grants []grant, where string) error {
	for _, g := range grants {
		for _, promise := range g.promises {
			if spec.Promises != nil && !slices.Contains(strings.Fields(*spec.Promises), promise) {
				return fmt.Errorf("granting %s needs the promise %s\nhint: add it to %s", g.path, promise, where)
			}
		}
		if len(spec.Unveil) == 0 {
			continue // Every path is visible, and a first unveil would hide the rest.
		}
		letters := []byte(lettersAt(spec, g.path) + g.letters)
		slices.Sort(letters)
		spec.Unveil = append(spec.Unveil, pledge.Path{Name: g.path, Letters: string(slices.Compact(letters))})
	}
	spec.File = written.File
	c.document = format.Document{Format: format.Pledge, Pledge: &spec}
	if err := c.compile(); err != nil {
		return err
	}
	// sandwitness-exec is given physical paths, so only we can see how they were written.
	c.compiled.Document.Pledge = written
	c.source = nil
	if spec.Promises != nil {
		c.source = append(c.source, "--promises", *spec.Promises)
	}
	for _, u := range spec.Unveil {
		c.source = append(c.source, "--unveil", u.Letters+":"+u.Name)
	}
	return nil
}

// lettersAt returns what the nearest unveil permits, which a new one would replace.
func lettersAt(spec pledge.Spec, path string) string {
	var nearest pledge.Path
	for _, u := range spec.Unveil {
		if policy.Within(path, u.Name) && len(u.Name) >= len(nearest.Name) {
			nearest = u
		}
	}
	return nearest.Letters
}
