package srtformat

import (
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// An entry is an item of one of the path lists.
type entry struct {
	key    agent.Key
	filter policy.Filter
	// start is the physical path, or the folder that a glob starts in. The sample is a path that it matches.
	start, sample string
	// glob is the pattern as written, or empty for a plain path.
	glob string
	// isRule is set if it comes from one of Claude Code's permission rules.
	isRule bool
	// isDoubtful is set if it is not known that the tool applies it.
	isDoubtful bool
}

// A use is what a list does with its paths, which decides how links in them are followed.
type use uint8

const (
	denying use = iota
	allowingReads
	allowingWrites
)

// gatherPaths reads the lists under "filesystem". Of allowRead it takes the given items.
func (c *compiler) gatherPaths(settings layers, allowRead []value) {
	gather := func(items []value, how use) (entries []entry) {
		for _, item := range items {
			entries = append(entries, c.entryOf(item, how))
		}
		return entries
	}
	lists := settings.in("filesystem")
	c.denyRead, c.allowRead = gather(lists.all("denyRead"), denying), gather(allowRead, allowingReads)
	c.denyWrite, c.allowWrite = gather(lists.all("denyWrite"), denying), gather(lists.all("allowWrite"), allowingWrites)
}

func (c *compiler) entryOf(item value, how use) entry {
	if item.Kind == document.Mapping {
		return c.plainEntry(item.key(), c.Absolute(item.get("path").Text, item.file.base), how)
	}
	c.checkSpelling(item, how)
	folder, rest := c.Anchor(item.Text, item.file.base)
	return c.patternEntry(item.key(), folder, rest, how)
}

// patternEntry is for a path from a folder, which may be a glob.
func (c *compiler) patternEntry(key agent.Key, folder, pattern string, how use) entry {
	pattern, isTree := strings.CutSuffix(strings.TrimRight("./"+pattern, "/"), "/**")
	plain := path.Join(folder, pattern)
	if !agent.IsGlob(pattern) {
		return c.plainEntry(key, plain, how)
	}
	start, wild := agent.SplitGlob(folder, pattern)
	if how == allowingWrites && c.allowedPath(key, start, how) != c.Resolve(start).Path {
		return entry{key: key, filter: policy.Any{}, start: start, sample: start}
	}
	e := entry{key: key, filter: c.Glob(key, folder, pattern, isTree || how == denying), start: c.Resolve(start).Path, glob: path.Clean(pattern)}
	e.sample = path.Join(e.start, agent.Sample(wild))
	if isTree && how == denying {
		// What is meant is the folder with all that is in it, and not a file of the same name.
		e.filter = policy.Any{c.Glob(key, folder, pattern+"/*", true), policy.All{c.Glob(key, folder, pattern, false), policy.VnodeIs{Vnode: policy.Directory}}}
		e.sample += "/x"
	}
	// A name such as app/[id] is taken both ways, if there is a file that has it.
	if c.Resolve(plain).Exists {
		literal := c.plainEntry(key, plain, how)
		literal.filter = policy.Any{literal.filter, e.filter}
		return literal
	}
	return e
}

func (c *compiler) plainEntry(key agent.Key, name string, how use) entry {
	if how == denying {
		target := c.Resolve(name).Path
		return entry{key: key, filter: c.Tree(name), start: target, sample: target}
	}
	name = c.allowedPath(key, name, how)
	return entry{key: key, filter: agent.Below(name), start: name, sample: name}
}

// allowedPath follows no link that the tool does not. Otherwise a program could plant
// one where it may write, and be granted its target at the next start.
func (c *compiler) allowedPath(key agent.Key, name string, how use) string {
	target := c.Resolve(name).Path
	if target == name || c.OS() == macOS && target == "/private"+name {
		return target
	}
	if how == allowingReads {
		name = c.Location(name)
	}
	if name != target && key.Pos.Line != 0 {
		c.Trap(key, symlinkedPath, key.Text+" allows nothing: it goes through a link, which "+c.tool+" does not follow for an allow",
			"name its target, "+quoted(target))
	}
	return name
}

// covers reports whether an entry is known to match a path.
func (c *compiler) covers(e entry, name string) bool {
	return !e.isDoubtful && c.matcher.Matches(e.filter, &policy.Subject{Path: name})
}

func (c *compiler) anyCovers(entries []entry, name string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return c.covers(e, name) })
}

// filtersOf returns the filters of the entries that pass a test.
func filtersOf(entries []entry, passes func(entry) bool) (filters policy.Any) {
	for _, e := range entries {
		if passes(e) {
			filters = append(filters, e.filter)
		}
	}
	return filters
}

func except(filter policy.Filter, exceptions policy.Any) policy.Filter {
	if len(exceptions) == 0 {
		return filter
	}
	return policy.All{filter, policy.Not{Filter: exceptions}}
}

// above lists the folders that a path is in, from the nearest, but for the root.
func above(name string) (folders []string) {
	for name = path.Dir(name); name != "/" && name != "."; name = path.Dir(name) {
		folders = append(folders, name)
	}
	return folders
}

// foldersAbove lists, once each, the folders that hold all of an entry's paths.
func foldersAbove(entries []entry) (folders []string) {
	for _, e := range entries {
		if e.glob != "" && e.start != "/" {
			folders = append(folders, e.start)
		}
		folders = append(folders, above(e.start)...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
