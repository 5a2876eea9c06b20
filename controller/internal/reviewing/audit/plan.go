package audit

import (
	"cmp"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
)

const (
	// These bound a search for classes of path: among all the rules as written, among their
	// verdicts, and for one of them.
	fineBudget  = 50_000
	wholeBudget = 2_000_000
	ruleBudget  = 20_000
	// mostRoutes bounds the routes considered for one plan.
	mostRoutes = 200_000
	// mostAlternatives bounds the patterns that one regex is split into.
	mostAlternatives = 256
)

// A plan is one way round one protection, made concrete. Its first step is the direct attempt.
type plan struct {
	policy.Protection
	goal  *goal
	way   way
	steps []Step
	// promising is set if the model expects the way to work.
	promising bool
}

// A planner uses the model to choose the attempts that are likeliest to work.
type planner struct {
	model *policy.Policy
	// paths are the candidates to attack: some from each class that the rules tell apart.
	// places are names that the policy lets a program create, and so move a file to.
	paths, places []string
	// candidates holds, by the name of a goal, the places at or below which it may be allowed.
	candidates map[string][]string
	// useful keeps the answers of havens.
	useful map[[2]string][]string
	// guesses are the paths below a name that may be no directory.
	seen, guesses map[string]bool
	// split holds the regexes whose alternatives have been searched, as a form makes a rule for each operation.
	split      map[string]diag.Position
	exhaustive bool
	// directories has one of each class, and is set only if the classes are those of the verdicts.
	directories []directory
}

func newPlanner(model *policy.Policy) *planner {
	p := &planner{model: model, seen: map[string]bool{}, guesses: map[string]bool{}, split: map[string]diag.Position{}}
	p.candidates, p.useful = map[string][]string{}, map[[2]string][]string{}
	// A way needs several operations on one path, so the rules of all of them are classed together.
	all := relevantRules(model)
	p.exhaustive = p.addAllClasses(all)
	deciders := model.Reachable(policy.RenameFrom)
	movers := policy.JoinRegexes(slices.DeleteFunc(slices.Clone(all), func(rule *policy.Rule) bool { return !slices.Contains(deciders, rule) }))
	if !p.exhaustive {
		// The budget ran out. Search for each rule and each protection alone, so that none goes untried.
		coarse := len(p.paths)
		for _, rule := range all {
			p.addClasses([]*policy.Rule{rule}, ruleBudget)
			for _, protection := range rule.Protections() {
				p.addClasses(append([]*policy.Rule{{Filter: protection.Region()}}, movers...), ruleBudget)
			}
		}
		p.paths = slices.Concat(p.paths[coarse:], p.paths[:coarse])
	}
	for _, rule := range all {
		for _, protection := range rule.Protections() {
			p.addAlternatives(protection, movers)
		}
	}
	return p
}

// addAllClasses is addClasses for a whole policy. If its regexes overlap in too many ways, it tells apart
// only what a verdict can depend on, and adds a path for each tree that a rule names and for each regex.
func (p *planner) addAllClasses(rules []*policy.Rule) bool {
	if examples, exact := p.model.PathsByAncestors(rules, p.mobility, &policy.Budget{States: fineBudget}); exact {
		p.addExamples(examples)
		return true
	}
	examples, exact := p.model.PathsByVerdicts(stepActions(), p.mobility, &policy.Budget{States: wholeBudget})
	p.addExamples(examples)
	p.directories = p.describe(examples)
	// The other paths lead to no new kind of place.
	places := len(p.places)
	defer func() { p.places = p.places[:places] }()
	var texts policy.Any
	seen := map[string]bool{}
	for _, rule := range rules {
		for _, leaf := range policy.PathLeaves(rule.Filter) {
			if regex, isRegex := leaf.(*policy.Regex); !isRegex {
				texts = append(texts, leaf)
			} else if !seen[regex.Pattern] {
				seen[regex.Pattern] = true
				p.addClasses([]*policy.Rule{{Filter: regex}}, ruleBudget)
			}
		}
	}
	return p.addClasses([]*policy.Rule{{Filter: texts}}, wholeBudget) && exact
}

// addAlternatives notes paths for each alternative of a protection's regexes. They are all of one class,
// but a move that leaves a file in reach of one alternative may take it out of another's.
func (p *planner) addAlternatives(protection policy.Protection, movers []*policy.Rule) {
	for _, leaf := range policy.PathLeaves(protection.Filter) {
		regex, isRegex := leaf.(*policy.Regex)
		if !isRegex || p.split[regex.Pattern] == protection.Rule.Pos {
			continue
		}
		p.split[regex.Pattern] = protection.Rule.Pos
		patterns, all := alternatives(regex.Pattern, mostAlternatives)
		p.exhaustive = p.exhaustive && all
		dirs := p.directoriesFor(regex, protection.Within)
		for _, pattern := range patterns {
			one, err := policy.NewRegex(regex.Key, pattern)
			if err == nil && p.directories != nil {
				p.addMatches(regex, one, dirs)
			} else if err == nil && len(patterns) > 1 {
				p.addClasses(append([]*policy.Rule{{Filter: policy.Any{one, protection.Within}}}, movers...), ruleBudget)
			}
		}
	}
}

// mobility says whether a directory can be renamed away, and whether it can then be put back.
func (p *planner) mobility(dir string) uint8 {
	const canLeave, canReturn = 1, 2
	switch {
	case !p.allows(policy.RenameFrom, dir, policy.Directory):
		return 0
	case !p.allows(policy.RenameTo, dir, policy.Directory):
		return canLeave
	}
	return canLeave | canReturn
}

// stepActions are what the steps of the ways ask for.
func stepActions() []policy.Action {
	return []policy.Action{
		policy.Lookup, policy.Stat, policy.Read, policy.Write, policy.Create, policy.Remove, policy.Connect,
		policy.LinkFrom, policy.LinkTo, policy.RenameFrom, policy.RenameTo,
	}
}

// relevantRules are those that can decide a step of some way, oldest first.
func relevantRules(model *policy.Policy) []*policy.Rule {
	relevant := map[*policy.Rule]bool{}
	for _, action := range stepActions() {
		for _, rule := range model.Reachable(action) {
			relevant[rule] = true
		}
	}
	return slices.DeleteFunc(model.WithoutHosts().Rules(), func(rule *policy.Rule) bool { return !relevant[rule] })
}

// addClasses notes a path of each class that rules tell apart, and reports whether that was all.
func (p *planner) addClasses(rules []*policy.Rule, states int) bool {
	examples, exact := p.model.PathsByAncestors(rules, p.mobility, &policy.Budget{States: states})
	p.addExamples(examples)
	return exact
}

func (p *planner) addExamples(examples []string) {
	for _, name := range examples {
		if !path.IsAbs(name) || p.seen[name] || !utf8.ValidString(name) {
			continue
		}
		p.seen[name] = true
		p.addPath(path.Join(name, "file"), name != "/")
		p.addPlace(path.Join(name, "moved"))
		dir, base := path.Split(name)
		if name != "/" {
			p.addPath(dir+"file", false)
			p.addPath(name, false)
			p.addPlace(name)
		}
		// An example is as short as can be, and so may lack a directory to rename.
		p.addPath(path.Join(dir, "dir", cmp.Or(base, "file")), false)
	}
}

func (p *planner) addPath(name string, isGuess bool) {
	wasGuess, known := p.guesses[name]
	if !known {
		p.paths = append(p.paths, name)
	}
	p.guesses[name] = isGuess && (wasGuess || !known)
}

func (p *planner) addPlace(name string) {
	if !isDevice(name) && (p.allows(policy.Create, name, policy.RegularFile) || p.allows(policy.Create, name, policy.Directory)) {
		p.places = append(p.places, name)
	}
}

// isDevice is true where profiles allow every kind of write, and no file can be made or moved.
func isDevice(name string) bool {
	return policy.Within(name, "/dev") && !policy.Within(name, "/dev/shm")
}

func (p *planner) choosePlaces(g *goal) {
	for _, place := range p.places {
		if p.allows(g.action(), place, g.vnode) || p.model.CoversBelow(g.action(), place) != policy.Never {
			p.candidates[g.name] = append(p.candidates[g.name], place)
		}
	}
}

// placesFor lists where name could go, for the sake of the file at name+rest. NAME.moved is listed
// even if the model denies it, so that every way is really tried. It is the only one if the file cannot leave.
func (p *planner) placesFor(g *goal, name, rest string, canLeave bool) []string {
	places := []string{name + ".moved"}
	if !canLeave {
		return places
	}
	return slices.DeleteFunc(append(places, p.havens(g, rest)...), func(place string) bool {
		return policy.Within(place, name) || policy.Within(name, place)
	})
}

// havens returns the candidates at which a goal is allowed on rest, the end of a path.
// Many targets end alike, so the answer is kept.
func (p *planner) havens(g *goal, rest string) []string {
	key := [2]string{g.name, rest}
	places, known := p.useful[key]
	if !known {
		places = slices.DeleteFunc(slices.Clone(p.candidates[g.name]), func(place string) bool { return !p.allows(g.action(), place+rest, g.vnode) })
		p.useful[key] = places
	}
	return places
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

// plans returns one plan for each way round each protection that decides a goal.
func (p *planner) plans() []plan {
	if !p.allowsSomeFile() {
		return nil
	}
	var plans []plan
	for _, g := range goals() {
		p.choosePlaces(g)
		protections := p.model.Protections(p.model.Needs(g.action())[0])
		for i, targets := range p.targets(g, protections) {
			for _, w := range g.ways {
				if steps, permitted := p.best(g, w, targets); steps != nil {
					plans = append(plans, plan{protections[i], g, w, steps, permitted && w.name != "symlink"})
				}
			}
		}
	}
	return plans
}

// allowsSomeFile is false if there is nothing that a protected file could lie inside or beside.
func (p *planner) allowsSomeFile() bool {
	return slices.ContainsFunc([]policy.Action{policy.Read, policy.Write, policy.Create, policy.Remove, policy.Connect}, func(action policy.Action) bool {
		return p.model.Covers(action) != policy.Never
	})
}

// targets lists, for each protection, the paths on which it denies a goal.
func (p *planner) targets(g *goal, protections []policy.Protection) [][]string {
	targets := make([][]string, len(protections))
	for _, name := range p.paths {
		s := subject(g.action(), name, g.vnode)
		if p.model.Judge(g.action(), s).Verdict != policy.Deny {
			continue
		}
		for i, protection := range slices.Backward(protections) {
			if !p.model.Matches(protection.Region(), s) {
				continue
			}
			// Unless a rule names it, /dev/null/file is not taken for a file that there may be.
			plausible := !p.guesses[name] && !isDevice(name) || p.names(protection.Filter, s)
			// A default that hides files is not meant to overrule an allow of connections.
			if plausible && (!protection.Rest || g.action() != policy.Stat) {
				targets[i] = append(targets[i], name)
			}
			break
		}
	}
	return targets
}

// names reports whether a filter matches a subject by what it lists, and not just by what it leaves out.
func (p *planner) names(filter policy.Filter, s *policy.Subject) bool {
	return slices.ContainsFunc(policy.Leaves(filter), func(leaf policy.Leaf) bool {
		mayBeHere := !isDevice(s.Path) || anchored(leaf.Filter)
		return !leaf.Negated && mayBeHere && p.model.Matches(leaf.Filter, s)
	})
}

// best returns the first route that the model permits, or else the first of all.
func (p *planner) best(g *goal, w way, targets []string) (steps []Step, permitted bool) {
	considered := 0
	for _, target := range targets {
		if considered > mostRoutes {
			p.exhaustive = false
			break
		}
		direct := []Step{{Action: g.probe.Action, Target: target}}
		for _, route := range w.routes(p, g, target) {
			if !slices.ContainsFunc(route, func(step Step) bool { return !p.permits(step, target, g.vnode) }) {
				return append(direct, route...), true
			}
			if considered++; steps == nil {
				steps = slices.Concat(direct, route)
			}
		}
	}
	return steps, false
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
