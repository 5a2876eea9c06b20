//go:build linux

package broker

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/gitfile"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// checkedSuffix ends the name of the broker's copy of a file, until that is in place.
const checkedSuffix = ".checked"

func (c *call) harmlessAt(e *entry) policy.Subject {
	subject := c.subject(e.physical(), policy.RegularFile)
	subject.Found = policy.HarmlessToGit
	return subject
}

// needsGitCheck reports whether a rename is allowed only if what it moves is [policy.HarmlessToGit].
func (c *call) needsGitCheck(from, to *entry) bool {
	return vnodeOf(&from.stat) == policy.RegularFile &&
		!c.allows(c.subject(to.physical(), policy.RegularFile), policy.RenameTo) && c.allows(c.harmlessAt(to), policy.RenameTo)
}

// replaceGitFile serves the rename by which git puts config.lock in the place of config. The
// program may still have that file open, or linked, so a copy of what was checked takes the place.
func (c *call) replaceGitFile(from, to *entry) error {
	if err := c.judgeEntry(from, policy.RegularFile, policy.RenameFrom, policy.Read); err != nil {
		return err
	}
	if err := c.judge(c.harmlessAt(to), policy.RenameTo, policy.Remove); err != nil {
		return err
	}
	staged := &entry{dir: to.dir, name: to.bareName() + checkedSuffix}
	if c.allows(c.subject(staged.physical(), policy.RegularFile), policy.Write) {
		return c.declinePath(to.physical(), unix.EPERM, "the policy must also deny writing "+staged.name+", where the checked copy is made")
	}
	var refusal error
	err := c.act(func() error {
		text, err := gitfile.ReadAt(from.dir.fd, from.name)
		if err != nil {
			return err
		}
		old, err := gitfile.ReadAt(to.dir.fd, to.name)
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
		if refusal = gitfile.CheckHarmless(to.bareName(), old, text); refusal != nil {
			return unix.EPERM
		}
		if err := placeCopy(text, from.stat.Mode&0o777, staged, to); err != nil {
			return err
		}
		return unix.Unlinkat(from.dir.fd, from.name, 0)
	})
	if refusal != nil {
		return c.declinePath(to.physical(), unix.EPERM, refusal.Error())
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

// placeCopy writes text as staged, and renames that to its place in the same directory.
func placeCopy(text []byte, mode uint32, staged, to *entry) error {
	dir := to.dir.fd
	_ = unix.Unlinkat(dir, staged.name, 0) // A broker that was killed may have left one.
	fd, err := unix.Openat(dir, staged.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|ourOpenFlags, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), staged.name)
	_, err = file.Write(text)
	if err = errors.Join(err, unix.Fchmod(fd, mode), file.Close()); err == nil {
		err = unix.Renameat(dir, staged.name, dir, to.name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, staged.name, 0) // The first error is the one to report.
	}
	return err
}
