package agent

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// Everything matches every path. Unlike a nil filter, it beats the earlier rules.
var Everything policy.Filter = Below("/")

// Below matches a physical path and all that is under it.
func Below(physical string) policy.Filter {
	return policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: physical}
}

// Anchor splits a path of the settings into the folder that it starts from and the rest. The
// folder is the root, the home for ~, or else base. A glob's wildcards count only in the rest.
func (b *Builder) Anchor(written, base string) (folder, rest string) {
	switch {
	case written == "~" || strings.HasPrefix(written, "~/"):
		return b.Folder("HOME"), strings.TrimLeft(written[1:], "/")
	case path.IsAbs(written):
		return "/", strings.TrimLeft(written, "/")
	}
	return base, written
}

// Absolute is [Builder.Anchor] as one clean path. Links are left as they are.
func (b *Builder) Absolute(written, base string) string { return path.Join(b.Anchor(written, base)) }

// Resolve follows the links in an absolute path, as far as it exists.
func (b *Builder) Resolve(name string) policy.Resolution { return b.policy.Resolve(name, true) }

// Location is where the entry of an absolute path is: a link in last place is not followed.
func (b *Builder) Location(name string) string { return b.policy.Resolve(name, false).Path }

// Tree matches what an absolute path leads to, and all below that. If the path ends in a
// link it matches the link too, so that a deny keeps it from being replaced.
func (b *Builder) Tree(name string) policy.Filter {
	target, link := b.Resolve(name).Path, b.Location(name)
	if target == link {
		return Below(target)
	}
	return policy.Any{Below(target), Below(link)}
}

// Glob matches the paths that a pattern names from a folder, and with subtrees all below them too.
// Links are followed in the names before the first wildcard.
func (b *Builder) Glob(key Key, folder, pattern string, subtrees bool) policy.Filter {
	start, wild := SplitGlob(folder, pattern)
	end := "$"
	if subtrees {
		end = "(/.*)?$"
	}
	return b.regexFrom(key, start, globRegex(path.Clean("/"+wild))+end)
}

// Anywhere matches these names at any depth under a folder, and all below them.
func (b *Builder) Anywhere(key Key, folder string, names []string) policy.Filter {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return b.regexFrom(key, folder, "/(.*/)?("+strings.Join(quoted, "|")+")(/.*)?$")
}

func (b *Builder) regexFrom(key Key, folder, rest string) policy.Filter {
	regex, err := policy.NewRegex(policy.PathKey, "^"+quote(strings.TrimSuffix(b.Resolve(folder).Path, "/"))+rest)
	if err != nil {
		b.fail(diag.Errorf(diag.BadPolicy, key.Pos, "%s cannot be modelled: %v", key.Text, err).WithHint("write a simpler glob"))
		return policy.Any{}
	}
	return regex
}

// CheckSpelling reports a denied path that was plainly meant as another, since no tool expands variables or ~NAME.
func (b *Builder) CheckSpelling(key Key, written string) {
	first, _, _ := strings.Cut(written, "/")
	isUnexpanded := strings.HasPrefix(first, "$") || strings.Contains(written, "${") || len(first) > 1 && first[0] == '~' && first != written
	if isUnexpanded && !b.Resolve(b.Absolute(written, b.Folder("CWD"))).Exists {
		b.Dead(diag.Error, key, "placeholder", key.Text+" protects nothing: the tool takes "+diag.Quote(written)+" for a file's own name",
			"write ~/ for the home folder, and any other path in full")
	}
}
