package apps

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// A need is what must not happen at a path, if an input is to stay as it is.
type need int

const (
	unchanged    need = iota // nothing at or below it is written
	sameProfiles             // no profile directly in it is written
	unmoved                  // it is not removed, renamed or replaced
	unmade                   // it does not exist, and nothing is made or moved there
	searchable               // its mode stays
)

// A guard is a need at a physical path, for the sake of an input.
type guard struct {
	need        need
	path, input string
	vnode       policy.Vnode
}

// guards lists the needs of each input, and of every folder and link on the way to it.
func (in inputs) guards() (guards []guard) {
	type key struct {
		need need
		path string
	}
	seen := map[key]bool{}
	cwd, _ := os.Getwd()
	follow := func(input string, last need, onTheWay ...need) {
		if input == "" {
			return
		} else if !filepath.IsAbs(input) {
			input = cwd + "/" + input
		}
		add := func(n need, path string, vnode policy.Vnode) {
			if !seen[key{n, path}] && path != "/" {
				seen[key{n, path}] = true
				guards = append(guards, guard{n, path, input, vnode})
			}
		}
		var passed []guard
		found := policy.Resolve(input, true, func(path string) (policy.Vnode, string, error) {
			vnode, target, err := host.Lookup(path)
			if err == nil {
				passed = append(passed, guard{path: path, vnode: vnode})
			}
			return vnode, target, err
		})
		if found.Exists && found.Vnode != policy.RegularFile && found.Vnode != policy.Directory {
			return // A device or a pipe, such as /dev/null, keeps nothing.
		}
		add(last, found.Path, found.Vnode)
		for _, step := range passed {
			for _, n := range onTheWay {
				add(n, step.path, step.vnode)
			}
		}
		for path := found.Path; !exists(path) && path != "/"; path = filepath.Dir(path) {
			add(unmade, path, policy.Directory)
		}
	}
	for _, path := range in.trees {
		follow(path, unchanged, unmoved)
	}
	for _, path := range in.programs {
		follow(path, unchanged, unmoved, searchable)
	}
	for _, path := range in.folders {
		follow(path, sameProfiles, unmoved)
	}
	return guards
}

// actions are the ways to break the need.
func (n need) actions() []policy.Action {
	switch n {
	case unmoved:
		return []policy.Action{policy.Remove, policy.RenameFrom}
	case unmade:
		return []policy.Action{policy.Create, policy.RenameTo}
	case searchable:
		return []policy.Action{policy.Chmod}
	default:
		return []policy.Action{policy.Write, policy.Create, policy.Remove, policy.Chmod}
	}
}

// openAt reports whether a policy may let the need be broken at the guard's own path.
func (g guard) openAt(model *policy.Policy) bool {
	path, vnodes := g.path, []policy.Vnode{g.vnode}
	if g.need == sameProfiles {
		path += "/new.sb"
	}
	if g.need == sameProfiles || g.need == unmade || g.vnode == 0 {
		vnodes = []policy.Vnode{policy.RegularFile, policy.Directory, policy.Symlink}
	}
	for _, action := range g.need.actions() {
		for _, vnode := range vnodes {
			if model.Judge(action, &policy.Subject{Path: path, Vnode: vnode}).Verdict != policy.Deny {
				return true
			}
		}
	}
	return false
}

// open is openAt, and also looks within a folder. There the model may say that it is open when it cannot tell.
func (g guard) open(model *policy.Policy) bool {
	within := g.need == sameProfiles || g.need == unchanged && g.vnode == policy.Directory
	return g.openAt(model) || within && slices.ContainsFunc(g.need.actions(), func(action policy.Action) bool {
		return model.CoversBelow(action, g.path) != policy.Never
	})
}

func (g guard) rule(model *policy.Policy) syntax.Expr {
	literal := syntax.Form("literal", syntax.String(g.path))
	switch g.need {
	case unmoved:
		return syntax.Rule(policy.Deny, "file-write-unlink", literal)
	case unmade:
		return syntax.Rule(policy.Deny, "file-write-create", literal)
	case searchable:
		return syntax.Rule(policy.Deny, "file-write-mode", "file-write-acl", literal)
	case sameProfiles:
		profiles := syntax.Pattern("^" + syntax.QuoteRegex(g.path) + `/[^/]*\.[sS][bB]$`)
		return ruleFor(policy.Deny, members(model, "file-write*"), syntax.Form("regex", profiles))
	default:
		return ruleFor(policy.Deny, members(model, "file-write*"), syntax.Form("subpath", syntax.String(g.path)))
	}
}

// protect keeps the program from changing the inputs, or fails. It adds a rule only where
// one is needed, as each makes kernel mode stricter. allOurs says that the user wrote none of the policy.
func (c *confinement) protect(in inputs, allOurs bool) error {
	// Nothing may be made where a folder above an input is missing, and every program wants this one.
	if config, err := os.UserConfigDir(); err == nil && !exists(config) {
		if path, err := host.Physical(config); err == nil && (guard{need: unmade, path: path}).openAt(c.model()) {
			_ = os.Mkdir(config, 0o700) // If we cannot make it, neither can the program.
		}
	}
	guards := slices.DeleteFunc(in.guards(), func(g guard) bool { return !g.open(c.model()) })
	if len(guards) == 0 {
		return nil
	}
	if c.compiled.Pledge != nil {
		return c.protectInPledge(guards)
	}
	// A line for each, so that a denial cites the one path.
	c.add(ownRules, syntax.Expr(syntax.Append("", envelope.Map(guards, func(g guard) syntax.Expr { return g.rule(c.model()) })...)))
	if allOurs {
		return nil
	}
	// A profile is a program, which could have given "deny" another meaning.
	if err := c.compile(); err != nil || c.compiled.Model == nil {
		return err
	}
	if i := slices.IndexFunc(guards, func(g guard) bool { return g.openAt(c.model()) }); i >= 0 {
		return guards[i].refusal("the profile undoes the rules that are added after it")
	}
	return nil
}

// protectInPledge unveils each file again without the letters that write. A pledge has no way to keep a folder in its place.
func (c *confinement) protectInPledge(guards []guard) error {
	if spec, ok := c.physicalPledge(); ok && len(spec.Unveil) > 0 {
		for _, g := range guards {
			if g.need == unchanged && g.vnode == policy.RegularFile {
				letters := strings.NewReplacer("w", "", "c", "").Replace(lettersAt(spec, g.path))
				spec.Unveil = slices.DeleteFunc(spec.Unveil, func(u pledge.Path) bool { return u.Name == g.path })
				spec.Unveil = append(spec.Unveil, pledge.Path{Name: g.path, Letters: letters})
			}
		}
		if err := c.usePledge(spec, c.compiled.Document.Pledge, nil, ""); err != nil {
			return err
		}
	}
	unveiled := c.compiled.Pledge.Unveiled
	for _, g := range guards {
		// A folder cannot be moved into itself, nor removed while the input is in it.
		stuck := g.need == unmoved && g.vnode == policy.Directory && exists(g.input) && len(unveiled) > 0 &&
			!slices.ContainsFunc(unveiled, func(u pledge.Unveiled) bool {
				return strings.Contains(u.Letters, "c") && !policy.Within(u.Path, g.path)
			})
		if !stuck && g.open(c.model()) {
			return g.refusal("a pledge cannot forbid that alone, so keep it outside what is unveiled with w or c, or use \"sandwitness exec\"")
		}
	}
	return nil
}

func (g guard) refusal(hint string) error {
	way := ""
	if g.path != g.input {
		way = " by way of " + g.path
	}
	return envelope.BadPolicy.Errorf("%s decides the next run, and the program could change it%s\nhint: %s", g.input, way, hint)
}
