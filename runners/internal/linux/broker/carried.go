//go:build linux

package broker

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// judgeCarried judges the names inside a folder that is about to move, for each layer that
// denies [policy.Smuggles]. The caller holds the naming lock, so no name is added meanwhile.
func (c *call) judgeCarried(from, to *entry) error {
	smuggler := c.subject(to.physical(), policy.Directory)
	smuggler.Found = policy.Smuggles
	return c.inEachLayer(func(layer *layerBinding) error {
		if layer.allows(smuggler, policy.RenameTo) {
			return nil
		}
		carried, err := c.findSmuggled(layer, from.dir.fd, from.bareName(), from.physical(), to.physical())
		switch {
		case errors.Is(err, unix.ENOTDIR):
			return err
		case err != nil:
			return c.declinePath(from.physical(), unix.EPERM, "a folder moves only if all of it can be listed: "+err.Error())
		case carried != nil:
			return c.judgeIn(layer, *carried, policy.RenameTo)
		}
		return nil
	})
}

// findSmuggled searches the folder called name in parent, whose path is to change from one to
// another. A name that is closed at both was not made by the program, and may move.
func (c *call) findSmuggled(layer *layerBinding, parent int, name, from, to string) (*policy.Subject, error) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), from)
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		var stat unix.Stat_t
		if err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return nil, err
		}
		before, after := c.subject(below(from, name), vnodeOf(&stat)), c.subject(below(to, name), vnodeOf(&stat))
		if !layer.allows(after, policy.RenameTo) && layer.allows(before, policy.RenameTo) {
			return &after, nil
		}
		if after.Vnode == policy.Symlink {
			text, err := linkText(fd, name)
			if err != nil {
				return nil, err
			}
			if c.couldShowSettings(layer, after.Path, text) && !c.showedAlready(layer, before.Path, after.Path, text) {
				shown := c.subject(below(after.Path, settingName), policy.RegularFile)
				return &shown, nil
			}
		}
		if after.Vnode != policy.Directory {
			continue
		}
		if found, err := c.findSmuggled(layer, fd, name, before.Path, after.Path); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
