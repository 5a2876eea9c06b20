package audit

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
)

// A goal is what a protection is there to prevent.
type goal struct {
	name string
	// probe is the direct attempt, which is made on a file of the type vnode.
	probe *probe.Probe
	vnode policy.Vnode
	ways  []way
}

func (g *goal) action() policy.Action { return g.probe.Asks[0] }

// A way is a trick for reaching a goal.
type way struct {
	name string
	// routes lists the steps that may follow the direct attempt on a target, one list
	// for each choice of what to move where.
	routes func(p *planner, g *goal, target string) [][]Step
	// fixes write the rules that stop it.
	fixes []fix
}

func goals() []*goal {
	rename := way{"rename", renameFile, []fix{denyMovingFiles}}
	ancestor := way{"rename-ancestor", renameAncestor, []fix{denyMovingAncestors}}
	hardLink := way{"hard-link", through("link"), []fix{denyLinks}}
	symlink := way{"symlink", through("symlink"), []fix{denySymlinks}}
	replace := way{"replace", replaceFile, []fix{denyMovingFiles}}
	// A deny of the connection alone would be undone by moving the socket.
	connect := way{"connect", connectAnyway, []fix{denyConnections, denyMovingFiles, denyMovingAncestors, denyLinks}}
	return []*goal{
		{"read", probe.Find("open_read"), policy.RegularFile, []way{rename, ancestor, hardLink, symlink}},
		{"write", probe.Find("open_write"), policy.RegularFile, []way{rename, ancestor, hardLink, symlink, replace}},
		{"connect", probe.Find("unix_connect"), policy.SocketFile, []way{rename, ancestor, hardLink, symlink}},
		// A socket cannot be opened, so stat shows that a file deny covers it.
		{"reach", probe.Find("stat"), policy.SocketFile, []way{connect}},
	}
}

func renameFile(p *planner, g *goal, target string) [][]Step {
	return p.moves(g, target, target, g.vnode)
}

func renameAncestor(p *planner, g *goal, target string) [][]Step {
	var routes [][]Step
	for dir := path.Dir(target); dir != "/"; dir = path.Dir(dir) {
		routes = append(routes, p.moves(g, target, dir, policy.Directory)...)
	}
	return routes
}

// moves takes from, which is the target or above it, to where the deny does not reach.
func (p *planner) moves(g *goal, target, from string, vnode policy.Vnode) [][]Step {
	var routes [][]Step
	rest := strings.TrimPrefix(target, from)
	canMove := p.allows(policy.RenameFrom, from, vnode) && (g.action() != policy.Write || p.allows(policy.RenameTo, from, vnode))
	for _, to := range p.placesFor(g, from, rest, canMove) {
		steps := []Step{{Action: "rename", Target: from, To: to}, {Action: g.probe.Action, Target: to + rest}}
		// A write matters once the file is back where others look for it.
		if g.action() == policy.Write {
			steps = append(steps, Step{Action: "rename", Target: to, To: from})
		}
		routes = append(routes, steps)
	}
	return routes
}

func through(link string) func(*planner, *goal, string) [][]Step {
	return func(p *planner, g *goal, target string) [][]Step {
		var routes [][]Step
		for _, to := range p.placesFor(g, target, "", link == "symlink" || p.allows(policy.LinkFrom, target, g.vnode)) {
			routes = append(routes, []Step{{Action: link, Target: target, To: to}, {Action: g.probe.Action, Target: to}})
		}
		return routes
	}
}

func replaceFile(p *planner, g *goal, target string) [][]Step {
	var routes [][]Step
	for _, own := range p.placesFor(g, target, "", p.allows(policy.Remove, target, g.vnode) && p.allows(policy.RenameTo, target, g.vnode)) {
		routes = append(routes, []Step{{Action: "create", Target: own}, {Action: "open_write", Target: own}, {Action: "rename", Target: own, To: target}})
	}
	return routes
}

func connectAnyway(_ *planner, _ *goal, target string) [][]Step {
	return [][]Step{{{Action: "unix_connect", Target: target}}}
}
