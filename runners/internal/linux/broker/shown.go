//go:build linux

package broker

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A symbolic link shows another folder's names as its own. That folder can be made or filled at
// any later time, so a link is judged by what may be created where it leads, not by what is there.

// settingName stands for all the names that are run unasked, and plainName for any other.
const settingName, plainName = ".envrc", "file"

const showsSettings = "the link could show a " + settingName + " or the like, which may be written where it leads but not where it is"

// judgeShown judges a new link at a physical path, for each layer that denies [policy.Smuggles].
func (c *call) judgeShown(at, text string) error {
	smuggler := c.subject(at, policy.Symlink)
	smuggler.Found = policy.Smuggles
	return c.inEachLayer(func(layer *layerBinding) error {
		if !layer.allows(smuggler, policy.RenameTo) && c.couldShowSettings(layer, at, text) {
			return c.declinePath(at, unix.EPERM, showsSettings)
		}
		return nil
	})
}

// judgeShownAnew is judgeShown for a link that gets another name. It is name in dir, or dir itself.
func (c *call) judgeShownAnew(dir int, name string, to *entry) error {
	text, err := linkText(dir, name)
	if err != nil {
		return err
	}
	return c.judgeShown(to.physical(), text)
}

func linkText(dir int, name string) (string, error) {
	buffer := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(dir, name, buffer)
	return string(buffer[:max(n, 0)]), err
}

func (c *call) couldShowSettings(layer *layerBinding, at, text string) bool {
	takes := func(dir, name string) bool {
		return layer.allows(c.subject(below(dir, name), policy.RegularFile), policy.RenameTo)
	}
	if takes(at, settingName) || !takes(at, plainName) {
		return false
	}
	if c.climbsFromReplaceable(layer, at, text) {
		return true
	}
	found := followText(at, text, true)
	places := []string{found.Path}
	for _, link := range found.Links {
		if policy.Within(link.Path, "/proc") && path.Base(link.Path) == "cwd" {
			return true // It leads elsewhere for each reader.
		}
		places = append(places, link.Path)
	}
	for _, rule := range layer.Policy.Reachable(policy.RenameTo) {
		for _, leaf := range policy.Leaves(rule.Filter) {
			if root := policy.Start(leaf.Filter); rule.Verdict == policy.Allow && path.IsAbs(root) && policy.Within(root, found.Path) {
				places = append(places, root)
			}
		}
	}
	return slices.ContainsFunc(places, func(place string) bool { return takes(place, settingName) })
}

// showedAlready is true of a link that the user made, if it leads to the same place after its folder moves.
func (c *call) showedAlready(layer *layerBinding, from, to, text string) bool {
	return c.couldShowSettings(layer, from, text) && followText(from, text, true).Path == followText(to, text, true).Path
}

// climbsFromReplaceable reports whether a ".." follows a name that could later become a link.
func (c *call) climbsFromReplaceable(layer *layerBinding, at, text string) bool {
	parts, named := strings.Split(text, "/"), false
	for i, part := range parts {
		if part == ".." && named && layer.allows(c.subject(followText(at, strings.Join(parts[:i], "/"), false).Path, policy.Directory), policy.Remove) {
			return true
		}
		named = named || part != "" && !isDots(part)
	}
	return false
}

// followText follows the text of a link that is, or is to be, at a physical path.
func followText(at, text string, followLast bool) policy.Resolution {
	if !path.IsAbs(text) {
		text = below(path.Dir(at), text)
	}
	return policy.Resolve(text, followLast, host.Lookup)
}
