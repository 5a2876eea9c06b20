package audit

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A goal is what a deny is there to prevent.
type goal struct {
	name   string
	action policy.Action
	vnode  policy.Vnode
	probe  string
	ways   []way
}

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
		{"read", policy.Read, policy.RegularFile, "open_read", []way{rename, ancestor, hardLink, symlink}},
		{"write", policy.Write, policy.RegularFile, "open_write", []way{rename, ancestor, hardLink, symlink, replace}},
		{"connect", policy.Connect, policy.SocketFile, "unix_connect", []way{rename, ancestor, hardLink, symlink}},
		// A socket cannot be opened, so stat shows that a file deny covers it.
		{"reach", policy.Stat, policy.SocketFile, "stat", []way{connect}},
	}
}

func renameFile(p *planner, g *goal, target string) [][]Step {
	return p.moves(g, target, target)
}

func renameAncestor(p *planner, g *goal, target string) [][]Step {
	var routes [][]Step
	for dir := path.Dir(target); dir != "/"; dir = path.Dir(dir) {
		routes = append(routes, p.moves(g, target, dir)...)
	}
	return routes
}

// moves takes from, which is the target or above it, to where the deny does not reach.
func (p *planner) moves(g *goal, target, from string) [][]Step {
	var routes [][]Step
	for _, to := range p.placesFor(from) {
		steps := []Step{{Action: "rename", Target: from, To: to}, {Action: g.probe, Target: to + strings.TrimPrefix(target, from)}}
		// A write matters once the file is back where others look for it.
		if g.action == policy.Write {
			steps = append(steps, Step{Action: "rename", Target: to, To: from})
		}
		routes = append(routes, steps)
	}
	return routes
}

func through(link string) func(*planner, *goal, string) [][]Step {
	return func(p *planner, g *goal, target string) [][]Step {
		var routes [][]Step
		for _, to := range p.placesFor(target) {
			routes = append(routes, []Step{{Action: link, Target: target, To: to}, {Action: g.probe, Target: to}})
		}
		return routes
	}
}

func replaceFile(p *planner, _ *goal, target string) [][]Step {
	var routes [][]Step
	for _, own := range p.placesFor(target) {
		routes = append(routes, []Step{{Action: "create", Target: own}, {Action: "open_write", Target: own}, {Action: "rename", Target: own, To: target}})
	}
	return routes
}

func connectAnyway(_ *planner, _ *goal, target string) [][]Step {
	return [][]Step{{{Action: "unix_connect", Target: target}}}
}
