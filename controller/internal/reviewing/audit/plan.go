package audit

import (
	"path"
	"slices"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
)

const (
	// exampleBudget bounds one search for classes of path.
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
	// paths are the candidates to attack: some from each class that the rules tell apart.
	// places are names that the policy lets a program create, and so move a file to.
	paths, places []string
	seen          map[string]bool
	exhaustive    bool
}

func newPlanner(model *policy.Policy) *planner {
	p := &planner{model: model, seen: map[string]bool{}}
	// A way needs several operations on one path, so the rules of all of them are classed together.
	all := relevantRules(model)
	p.exhaustive = p.addClasses(all)
	if !p.exhaustive {
		// The budget ran out. Search for each deny alone, so that none goes untried.
		movers := slices.DeleteFunc(model.Reachable(policy.RenameFrom), func(r *policy.Rule) bool { return r.Verdict != policy.Allow })
		coarse := p.paths
		p.paths = nil
		for _, rule := range all {
			if rule.Verdict == policy.Deny {
				p.addClasses(append([]*policy.Rule{rule}, movers...))
			}
		}
		p.paths = append(p.paths, coarse...)
	}
	if len(p.places) > mostPlaces {
		p.places, p.exhaustive = p.places[:mostPlaces], false
	}
	return p
}

// relevantRules are those that can decide a step of some way, oldest first.
func relevantRules(model *policy.Policy) []*policy.Rule {
	relevant := map[*policy.Rule]bool{}
	for _, action := range []policy.Action{
		policy.Lookup, policy.Stat, policy.Read, policy.Write, policy.Create, policy.Remove, policy.LinkFrom, policy.Connect,
	} {
		for _, rule := range model.Reachable(action) {
			relevant[rule] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(model.Rules()), func(rule *policy.Rule) bool { return !relevant[rule] })
}

// addClasses notes a path of each class that rules tell apart, and reports whether that was all.
func (p *planner) addClasses(rules []*policy.Rule) bool {
	examples, exact := p.model.Classes("file-read-data", rules, &policy.Budget{States: exampleBudget})
	for _, example := range examples {
		name := example.Path
		if !path.IsAbs(name) || p.seen[name] || !utf8.ValidString(name) {
			continue
		}
		p.seen[name] = true
		p.paths = append(p.paths, path.Join(name, "file"))
		p.addPlace(path.Join(name, "moved"))
		if name != "/" {
			p.paths = append(p.paths, name)
			p.addPlace(name)
		}
	}
	return exact
}

func (p *planner) addPlace(name string) {
	if p.allows(policy.Create, name, policy.RegularFile) || p.allows(policy.Create, name, policy.Directory) {
		p.places = append(p.places, name)
	}
}

// placesFor lists where a file could go. NAME.moved is listed even if the model
// denies it, so that every way is really tried.
func (p *planner) placesFor(name string) []string {
	return slices.DeleteFunc(append([]string{name + ".moved"}, p.places...), func(place string) bool {
		return policy.Within(place, name) || policy.Within(name, place)
	})
}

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
			decision := p.model.Judge(g.action(), subject(g.action(), name, g.vnode))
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
		direct := []Step{{Action: g.probe.Action, Target: target}}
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
		movesAncestor := policy.Within(path.Dir(target), step.Target) || policy.Within(path.Dir(target), step.To)
		if movesAncestor {
			vnode = policy.Directory
		}
		mayReplace := step.To != target || p.allows(policy.Remove, target, vnode)
		return p.allows(policy.RenameFrom, step.Target, vnode) && p.allows(policy.RenameTo, step.To, vnode) && mayReplace
	case "link":
		return p.allows(policy.LinkFrom, step.Target, vnode) && p.allows(policy.LinkTo, step.To, vnode)
	case "symlink":
		return p.allows(policy.Create, step.To, policy.Symlink)
	}
	return p.allows(probe.Find(step.Action).Asks[0], step.Target, vnode)
}
