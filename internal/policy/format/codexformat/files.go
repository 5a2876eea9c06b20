package codexformat

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// protectedNames stay read-only at the top of each writable folder, unless they are granted by name.
var protectedNames = []string{".git", ".agents", ".codex", ".aws"}

// What :minimal makes readable.
var (
	minimalOnLinux = []string{"/bin", "/sbin", "/usr", "/etc", "/lib", "/lib64", "/nix/store", "/run/current-system/sw"}
	minimalOnMacOS = []string{
		"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share", "/usr/local/lib", "/opt/homebrew/lib",
		"/private/etc", "/private/var/db", "/Applications", "/Library/Apple", "/Library/Preferences", "/System/Library/Frameworks",
		"/System/Library/PrivateFrameworks", "/System/Library/SubFrameworks", "/System/iOSSupport/System/Library",
	}
)

// A place is an entry at one path.
type place struct {
	entry
	// written is absolute, and may lead through links.
	written string
	// resolved is where that leads, unless it is a glob.
	resolved policy.Resolution
}

// places knows the access at each physical path, globs aside.
type places struct {
	// named holds the entry that wins at each path that has one, and inherited remembers the answers for others.
	named     map[string]place
	inherited map[string]access
}

func newPlaces(all []place) places {
	p := places{map[string]place{}, map[string]access{}}
	for _, one := range all {
		if rival, found := p.named[one.resolved.Path]; !found || rival.access < one.access {
			p.named[one.resolved.Path] = one
		}
	}
	return p
}

// at returns the access of the longest entry that covers a path.
func (p places) at(physical string) access {
	if own, found := p.named[physical]; found {
		return own.access
	}
	if _, isKnown := p.inherited[physical]; !isKnown {
		p.inherited[physical] = p.around(physical)
	}
	return p.inherited[physical]
}

// around returns the access that a path would have with no entry of its own.
func (p places) around(physical string) access {
	if physical == path.Dir(physical) {
		return deny
	}
	return p.at(path.Dir(physical))
}

// addFiles adds the rules for files. The longest path wins, and a denied glob beats them all.
func (c *compiler) addFiles(chosen sandbox) {
	located, globs := c.locate(chosen)
	located = c.withoutPlantedLinks(located)
	plain := newPlaces(located)
	c.Deny(chosen.key, nil, agent.Read, agent.Write)
	c.AllowDevices()
	if c.OS() == "linux" && plain.at("/") == deny {
		c.Allow(agent.BuiltIn("Codex always mounts /proc"), agent.Below("/proc"), agent.Read)
		c.Allow(agent.BuiltIn("these links lead into /proc"), agent.Files("/dev", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"), "file-read-metadata")
	}
	// Codex protects nothing if nothing narrows a write to the whole disk.
	isOpen := len(globs) == 0 && plain.named["/"].access == write && !slices.ContainsFunc(slices.Collect(maps.Values(plain.named)), func(p place) bool { return p.access != write })
	if top := plain.named["/"]; isOpen {
		c.Warn(top.key, agent.NotConfined, top.key.Text+" lets commands write every file, even in .git and .codex", "grant the folders that they need")
	}
	var guarded []string
	// A folder sorts before all that is in it.
	for _, physical := range slices.Sorted(maps.Keys(plain.named)) {
		p := plain.named[physical]
		c.addPlace(p, physical, plain.around(physical), chosen.inDoubt)
		switch {
		case p.access != write:
			guarded = append(guarded, physical)
		case !isOpen:
			guarded = append(guarded, c.protect(p, physical, plain)...)
		}
	}
	c.allowPassage(located, plain)
	c.pin(append(guarded, c.addGlobs(globs, plain)...), plain)
}

// pin keeps the writable folders above guarded paths from being moved, which would take a path out from under its rule.
func (c *compiler) pin(guarded []string, plain places) {
	folders := map[string]bool{}
	for _, name := range guarded {
		for name = path.Dir(name); name != "/" && !folders[name]; name = path.Dir(name) {
			folders[name] = true
		}
	}
	maps.DeleteFunc(folders, func(name string, _ bool) bool { return plain.at(name) != write })
	if len(folders) > 0 {
		c.Deny(agent.BuiltIn("a folder that holds a protected path cannot be moved"), agent.Files(slices.Sorted(maps.Keys(folders))...), "file-write-unlink")
	}
}

// locate gives each entry its paths.
func (c *compiler) locate(chosen sandbox) (located, globs []place) {
	for _, e := range chosen.entries {
		for _, folder := range c.folders(e, chosen.roots) {
			p := place{entry: e, written: folder.path}
			if !c.fits(e.key, folder.path+e.below) {
				return nil, nil
			}
			if e.isGlob() {
				globs = append(globs, p)
				continue
			}
			if p.written = path.Join(folder.path, e.below); e.below == "" && e.access == write {
				p.key = cmp.Or(folder.key, e.key)
			}
			c.checkBraces(p.entry, p.written)
			p.resolved = c.Resolve(p.written)
			located = append(located, p)
		}
	}
	return located, globs
}

// withoutPlantedLinks drops a grant that leads through a link in a writable folder, as an earlier command could have made that link.
func (c *compiler) withoutPlantedLinks(located []place) []place {
	plain := newPlaces(located)
	return slices.DeleteFunc(located, func(p place) bool {
		i := slices.IndexFunc(p.resolved.Links, func(link policy.Link) bool { return plain.around(link.Path) == write })
		around := plain.around(p.resolved.Path)
		if widens := p.access == write && around != write || p.access == read && around == deny; i < 0 || !widens {
			return false
		}
		c.Warn(p.key, symlinkedPath, p.key.Text+" is not applied: it leads through "+diag.Quote(p.resolved.Links[i].Path)+", a link that a command could replace",
			"name the folder that it leads to")
		return true
	})
}

// folders returns what an entry's base stands for.
func (c *compiler) folders(e entry, extraRoots []root) (folders []root) {
	switch e.base {
	case "~":
		return []root{{path: c.Folder("HOME")}}
	case workspaceRoots:
		return append([]root{{path: c.Folder("CWD")}}, extraRoots...)
	case slashTmp:
		return []root{{path: "/tmp"}}
	case tmpdir:
		c.checkTmpdir(e)
		// The parameter falls back to /tmp if the variable is not set, and then Codex grants nothing.
		isUnset := c.policy.Params["TMPDIR"] == "" && c.policy.Environment.Fallbacks["TMPDIR"] == c.Resolve("/tmp").Path
		if isUnset && e.access != deny {
			return nil
		}
		return []root{{path: c.Folder("TMPDIR")}}
	case minimal:
		names := minimalOnLinux
		if c.OS() == "macos" {
			names = minimalOnMacOS
		}
		for _, name := range names {
			folders = append(folders, root{path: name})
		}
		return folders
	}
	return []root{{path: "/"}}
}

func (c *compiler) addPlace(p place, physical string, around access, inDoubt bool) {
	// A link to the path is denied with it, but a grant does not let it be replaced.
	withLink, target := c.Tree(p.written), agent.Below(physical)
	if physical == "/" {
		withLink, target = nil, nil
	}
	switch {
	case p.access == deny:
		c.Deny(p.key, withLink, agent.Read, agent.Write)
		if policy.Within(physical, "/dev") {
			c.Deny(p.key, withLink, "file-write-data")
		}
		return
	case p.access == write && inDoubt:
		c.Allow(p.key, agent.Perhaps("trust is decided", "Codex is read-only until it is told whether to trust the project", target), agent.Write)
	case p.access == write:
		c.Allow(p.key, target, agent.Write)
	case around == write:
		c.Deny(p.key, withLink, agent.Write)
	}
	if around == deny {
		c.Allow(p.key, target, agent.Read)
	}
}

// protect keeps the protected names in a writable folder read-only, and returns their paths.
func (c *compiler) protect(p place, physical string, plain places) (guarded []string) {
	if found := c.Resolve(physical); found.Exists && found.Vnode != policy.Directory {
		if c.OS() == "linux" && found.Vnode == policy.RegularFile {
			c.Trap(p.key, cannotStart, p.key.Text+" names a file, and on Linux Codex then fails to start any command", "grant the folder that holds it")
		}
		return nil
	}
	for _, name := range protectedNames {
		inside := path.Join(physical, name)
		found := c.Resolve(inside)
		if _, isNamed := plain.named[found.Path]; isNamed {
			continue
		}
		c.Deny(agent.Key{Pos: p.key.Pos, Text: p.key.Text + ", under which Codex keeps " + name + " read-only"}, c.Tree(inside), agent.Write)
		guarded = append(guarded, inside, found.Path)
		if name == ".git" && found.Exists && found.Vnode == policy.RegularFile {
			c.Trap(p.key, agent.UnmodelledKey, diag.Quote(inside)+" is a file, and Codex also keeps the folder that it names read-only, which is not modelled",
				`if that folder is in a writable one, give it "read" in a profile`)
		}
	}
	return guarded
}

// allowPassage lets a program look at the denied folders and links that lead to a granted path, though not into them.
func (c *compiler) allowPassage(located []place, plain places) {
	folders := map[string]bool{}
	for _, p := range located {
		if p.access == deny {
			continue
		}
		for _, link := range append(p.resolved.Links, policy.Link{Path: path.Dir(p.resolved.Path)}) {
			for name := link.Path; !folders[name] && plain.at(name) == deny; name = path.Dir(name) {
				folders[name] = true
			}
		}
	}
	if len(folders) == 0 {
		return
	}
	key := agent.BuiltIn("a folder that leads to a granted path can be passed through")
	c.Allow(key, agent.Files(slices.Sorted(maps.Keys(folders))...), "file-read-metadata")
	if c.OS() == "macos" && folders["/"] {
		c.Allow(agent.BuiltIn("no program starts on a Mac unless it can read /"), agent.Files("/"), "file-read-data")
	}
}

// checkBraces reports a deny whose braces Codex takes as part of a name.
func (c *compiler) checkBraces(e entry, plainPath string) {
	if e.access == deny && strings.Contains(plainPath, "{") && strings.Contains(plainPath, ",") && !c.Resolve(plainPath).Exists {
		c.skip(e, "Codex expands braces only after the first * of a glob", "write a line for each name")
	}
}
