package codexformat

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/agent"
)

// The special paths.
const (
	wholeDisk      = ":root"
	minimal        = ":minimal"
	tmpdir         = ":tmpdir"
	slashTmp       = ":slash_tmp"
	workspaceRoots = ":workspace_roots"
	// projectRoots is the older name of workspaceRoots.
	projectRoots = ":project_roots"
)

var specialPaths = []string{wholeDisk, minimal, tmpdir, slashTmp, workspaceRoots, projectRoots}

const scanDepthKey = "glob_scan_max_depth"

// An access is what an entry gives. Of two for one path, the greater wins.
type access uint8

const (
	read access = iota
	write
	deny
)

// An entry is one line of a profile's filesystem table, or of a built-in profile.
type entry struct {
	// base is a special path, "/" or "~". below is relative to it, and may be empty.
	base, below string
	access      access
	key         agent.Key
}

func (e entry) isGlob() bool { return agent.IsGlob(e.below) }

// readEntries reads a filesystem table, and refuses what Codex does.
func (c *compiler) readEntries(files *setting) (entries []entry) {
	for _, s := range files.children() {
		switch {
		case s.name == scanDepthKey:
			if depth, err := strconv.ParseInt(s.text, 0, 64); err != nil || depth < 1 {
				c.refuse(s.key(), scanDepthKey+" must be a whole number of at least 1", "remove the line to search every depth")
			}
			c.Unmodelled(s.key(), format.Loosens)
		case s.isTable():
			for _, sub := range s.children() {
				entries = append(entries, c.readEntry(s.name, c.subpath(sub), sub)...)
			}
		default:
			entries = append(entries, c.readEntry(c.withoutGlob(s), "", s)...)
		}
	}
	return entries
}

func accessOf(s *setting) access {
	switch s.text {
	case "read":
		return read
	case "write":
		return write
	}
	return deny
}

// withoutGlob returns the path that a line names. Unless it denies, its only glob may be a final /**.
func (c *compiler) withoutGlob(s *setting) string {
	if accessOf(s) == deny {
		return s.name
	}
	name := strings.TrimSuffix(s.name, "/**")
	if agent.IsGlob(name) {
		c.refuse(s.key(), s.key().Text+` is a glob, which only "deny" takes`, "name a folder, which covers all that is below it")
	}
	return name
}

// subpath returns the path of a line in a table below another path, or "" for that path itself.
func (c *compiler) subpath(s *setting) string {
	name := c.withoutGlob(s)
	if name == "." {
		return ""
	}
	if parts := strings.Split(name, "/"); parts[0] == "" || parts[0] == "." || slices.Contains(parts, "..") {
		c.refuse(s.key(), "the subpath "+diag.Quote(s.name)+` must be relative, with no ".." and no "./" at its start`, `write it as "src" or "**/.env", or "." for the folder itself`)
	}
	return name
}

// readEntry returns the entry for a path and a subpath, or none if Codex would skip it.
func (c *compiler) readEntry(base, below string, s *setting) []entry {
	if base == projectRoots {
		base = workspaceRoots
	}
	if base == workspaceRoots && startsAtHome(below) {
		base, below = below, ""
	}
	e := entry{base: base, below: below, access: accessOf(s), key: s.key()}
	switch isSpecial := strings.HasPrefix(base, ":") && !agent.IsGlob(base); {
	case startsAtHome(base) || path.IsAbs(base):
		e.base, e.below = base[:1], strings.TrimLeft(base[1:]+"/"+below, "/")
	case !isSpecial:
		c.refuse(e.key, "the path "+diag.Quote(base)+` must be absolute, start with "~/" or be a special one`,
			`put a path of the project in the table filesystem.":workspace_roots"`)
		return nil
	case !slices.Contains(specialPaths, base):
		c.skip(e, "Codex skips the special path "+diag.Quote(base)+", which it does not know", document.Suggest(base, specialPaths[:len(specialPaths)-1]))
		return nil
	case below != "" && base != workspaceRoots:
		c.refuse(e.key, fmt.Sprintf("%s takes no table of subpaths", base), "write the whole path")
	case base == minimal && e.access != read:
		c.skip(e, "Codex can only make "+minimal+" readable", "name the folders themselves")
		if e.access == deny {
			return nil
		}
		e.access = read
	}
	if e.access == deny && strings.Contains(e.below, "$") && len(e.below) <= longestPath {
		c.CheckSpelling(e.key, e.below)
	}
	return []entry{e}
}

func startsAtHome(written string) bool { return written == "~" || strings.HasPrefix(written, "~/") }

// skip reports an entry that Codex does not apply. If it is a deny, that is an error.
func (c *compiler) skip(e entry, reason, hint string) {
	if e.access == deny {
		c.Dead(diag.Error, e.key, neverMatches, e.key.Text+" protects nothing: "+reason, hint)
	} else {
		c.Warn(e.key, ignoredKey, e.key.Text+" is not applied: "+reason, hint)
	}
}
