package summary

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// What grants each need, under "app run" and in an unveil.
var (
	flagFor    = map[need]string{toRead: "--allow-read", toWrite: "--allow", toRun: "--allow-exec"}
	lettersFor = map[need]string{toRead: "r", toWrite: "rwc", toRun: "rx"}
)

// A scope is the files that a suggestion opens.
type scope struct {
	paths []string
	// withContents is set if all that is below the paths is opened too.
	withContents bool
	// only, if set, narrows that to what the denying rule picks out.
	only policy.Filter
}

func (r *Run) scopeOf(c *cause) scope {
	folder, isFolder := c.folder, len(c.paths) > 1 || c.last.Subject.Vnode == policy.Directory
	// A new file is often a temporary one, with another name each time, that is then renamed.
	if c.changesEntries && !isFolder && !r.isTooWide(path.Dir(folder)) {
		folder, isFolder = path.Dir(folder), true
	}
	switch {
	case !isFolder || r.isTooWide(folder):
		return scope{paths: withLockedFiles(c)}
	case r.deniesWhole(c, folder):
		return scope{paths: []string{folder}, withContents: true}
	case len(c.paths) <= maxPaths:
		return scope{paths: withLockedFiles(c), withContents: c.last.Subject.Vnode == policy.Directory}
	}
	return scope{paths: []string{folder}, withContents: true, only: c.last.Rule.Filter}
}

// withLockedFiles returns a cause's paths. Git and others write FILE.lock, and rename it to FILE.
func withLockedFiles(c *cause) []string {
	paths := slices.Clone(c.paths)
	for _, name := range c.paths {
		if file, isLock := strings.CutSuffix(name, ".lock"); isLock && c.changesEntries && !slices.Contains(paths, file) {
			paths = append(paths, file)
		}
	}
	return paths
}

// deniesWhole reports whether the cause's rule shuts the folder itself, and does not just pick out files in it.
func (r *Run) deniesWhole(c *cause, folder string) bool {
	rule := *c.last.Rule
	rule.Verdict, rule.Operation = policy.Allow, c.last.Operation
	opposite := r.Policy.WithRules([]*policy.Rule{{Verdict: policy.Deny, Operation: rule.Operation}, &rule})
	return rule.Filter == nil || opposite.Decide(rule.Operation, &policy.Subject{Path: folder, Vnode: policy.Directory}).Verdict == policy.Allow
}

// fitsFlag reports whether a flag, which opens all below its path, can be printed for the scope.
// A name that would steer the terminal needs the escapes that only a rule has.
func (r *Run) fitsFlag(s scope) bool {
	return r.Advice == Flags && s.only == nil && !r.hasWideFolder(s) &&
		!slices.ContainsFunc(s.paths, func(name string) bool { return syntax.Printable(name) != name })
}

func (r *Run) hasWideFolder(s scope) bool {
	return slices.ContainsFunc(s.paths, func(name string) bool {
		vnode, _, _ := r.Lookup(name)
		return vnode == policy.Directory && r.isTooWide(name)
	})
}

func (r *Run) suggestForFiles(c *cause) suggestion {
	s := r.scopeOf(c)
	if r.fitsFlag(s) {
		s.withContents = true
		return suggestion{step: addFlag(flagFor[c.need], s.paths...), opens: r.dangersIn(s, c.need)}
	}
	var filters []policy.Filter
	for _, name := range s.paths {
		filter := policy.Text{Key: policy.PathKey, Value: name}
		if s.withContents {
			filter.Match = policy.Subpath
		}
		filters = append(filters, filter)
	}
	if s.only != nil {
		filters = []policy.Filter{policy.All{filters[0], s.only}}
	}
	return suggestion{step: r.addRule(c, filters...), opens: r.dangersIn(s, c.need)}
}

func (r *Run) suggestUnveil(c *cause) suggestion {
	need := c.need
	s := scope{paths: []string{c.last.Subject.Path}}
	if need.isForFiles() {
		s = r.scopeOf(c)
	} else {
		need = toWrite // as for a unix socket
	}
	if s.withContents, s.only = true, nil; r.hasWideFolder(s) {
		return suggestion{step: "unveil the files that it needs there, as the whole folder would open too much"}
	}
	opens := r.dangersIn(s, need)
	if r.fitsFlag(s) {
		return suggestion{step: addFlag(flagFor[need], s.paths...), opens: opens}
	}
	var names []string
	for _, name := range s.paths {
		names = append(names, string(syntax.String(name)))
	}
	return suggestion{step: fmt.Sprintf("unveil %s with the letters %s", strings.Join(names, " and "), lettersFor[need]), opens: opens}
}
