package audit

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
)

const (
	// exampleBudget bounds the search for one operation's classes of path.
	exampleBudget = 20_000
	// mostTargets bounds the paths considered for one deny, and mostPlaces those to move them to.
	mostTargets = 200
	mostPlaces  = 200
)

// A plan is one way round one deny, made concrete. Its first step is the direct attempt.
type plan struct {
	rule  *policy.Rule
	goal  *goal
	way   way
	steps []Step
}

// A planner uses the model to choose the attempts that are likeliest to work.
type planner struct {
	model *policy.Policy
	// paths has some of each class that the rules tell apart, and places are unused
	// names at which the policy lets something be made.
	paths, places []string
	exhaustive    bool
}

func newPlanner(model *policy.Policy) *planner {
	p := &planner{model: model, exhaustive: true}
	seen := map[string]bool{}
	for _, op := range []policy.Operation{"file-read-data", "file-read-metadata", "file-write-data", "file-write-create", "file-write-unlink", "network-outbound"} {
		examples, exact := model.Examples(op, exampleBudget)
		p.exhaustive = p.exhaustive && exact
		for _, example := range examples {
			name := example.Path
			if !path.IsAbs(name) || seen[name] || !utf8.ValidString(name) {
				continue
			}
			seen[name] = true
			p.paths = append(p.paths, path.Join(name, "file"))
			p.addPlace(path.Join(name, "moved"))
			if name != "/" {
				p.paths = append(p.paths, name)
				p.addPlace(name)
			}
		}
	}
	if len(p.places) > mostPlaces {
		p.places, p.exhaustive = p.places[:mostPlaces], false
	}
	return p
}

func (p *planner) addPlace(name string) {
	if p.allows(policy.Create, name, policy.RegularFile) || p.allows(policy.Create, name, policy.Directory) {
		p.places = append(p.places, name)
	}
}

// placesFor lists where a file could go. There is always one, so that the kernel has its say.
func (p *planner) placesFor(name string) []string {
	return slices.DeleteFunc(append([]string{name + ".moved"}, p.places...), func(place string) bool {
		return within(place, name) || within(name, place)
	})
}

func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

func subject(action policy.Action, name string, vnode policy.Vnode) *policy.Subject {
	s := &policy.Subject{Path: name, Vnode: vnode}
	if action == policy.Connect {
		s.Socket = &policy.Socket{Domain: "AF_UNIX", Type: "SOCK_STREAM"}
	}
	return s
}

func (p *planner) allows(action policy.Action, name string, vnode policy.Vnode) bool {
	return p.model.Judge(action, subject(action, name, vnode)).Verdict == policy.Allow
}

// plans returns one plan for each way round each deny that decides a goal.
func (p *planner) plans() []plan {
	var plans []plan
	for _, g := range goals() {
		targets := map[*policy.Rule][]string{}
		for _, name := range p.paths {
			decision := p.model.Judge(g.action, subject(g.action, name, g.vnode))
			if decision.Verdict != policy.Deny || decision.Rule.Filter == nil {
				continue
			}
			if len(targets[decision.Rule]) == mostTargets {
				p.exhaustive = false
				continue
			}
			targets[decision.Rule] = append(targets[decision.Rule], name)
		}
		for _, rule := range p.model.Rules() {
			for _, w := range g.ways {
				if steps := p.best(g, w, targets[rule]); steps != nil {
					plans = append(plans, plan{rule, g, w, steps})
				}
			}
		}
	}
	return plans
}

// best returns the first route that the model allows, or else the first of all.
func (p *planner) best(g *goal, w way, targets []string) []Step {
	var first []Step
	for _, target := range targets {
		direct := []Step{{Action: g.probe, Target: target}}
		for _, route := range w.routes(p, g, target) {
			if !slices.ContainsFunc(route, func(step Step) bool { return !p.permits(step, target, g.vnode) }) {
				return append(direct, route...)
			}
			if first == nil {
				first = slices.Concat(direct, route)
			}
		}
	}
	return first
}

// permits predicts one step of a route to target.
func (p *planner) permits(step Step, target string, vnode policy.Vnode) bool {
	switch step.Action {
	case "rename":
		if within(path.Dir(target), step.Target) || within(path.Dir(target), step.To) {
			vnode = policy.Directory
		}
		return p.allows(policy.RenameFrom, step.Target, vnode) && p.allows(policy.RenameTo, step.To, vnode) &&
			(step.To != target || p.allows(policy.Remove, target, vnode))
	case "link":
		return p.allows(policy.LinkFrom, step.Target, vnode) && p.allows(policy.LinkTo, step.To, vnode)
	case "symlink":
		return p.allows(policy.Create, step.To, policy.Symlink)
	case "create":
		return p.allows(policy.Create, step.Target, vnode)
	case "open_read":
		return p.allows(policy.Read, step.Target, vnode)
	case "open_write":
		return p.allows(policy.Write, step.Target, vnode)
	default:
		return p.allows(policy.Connect, step.Target, vnode)
	}
}
