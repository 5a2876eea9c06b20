//go:build linux

package broker

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// chmod serves chmod(2). A set-id bit that the file has already needs no rule, so that
// "chmod u+w" works in a set-gid directory.
func (c *call) chmod() error {
	o, err := c.judgeTarget(policy.Chmod)
	if err != nil {
		return err
	}
	mode := c.modeArg()
	if mode&setIDBits != 0 && c.Watched[policy.SetID] {
		if err := c.chmodKeepingSetID(o, mode); !errors.Is(err, errSetsID) {
			return err
		}
		if err := c.judgeFile(o, policy.SetID); err != nil {
			return err
		}
	}
	return c.setMode(o, mode)
}

func (c *call) setMode(o *object, mode uint32) error {
	if o.is(unix.S_IFLNK) {
		return unix.EOPNOTSUPP
	}
	return c.act(func() error { return unix.Chmod(o.link(), mode) })
}

var errSetsID = errors.New("the mode cannot be set without setting a set-id bit")

// chmodKeepingSetID sets a mode whose set-id bits the file has, or returns errSetsID.
//
// Writing to a program or changing its owner clears those bits, and a chmod that raced
// with that would put them back on something else. So a regular file's permissions are
// set through its access control list, which leaves the bits as they are at that moment.
func (c *call) chmodKeepingSetID(o *object, mode uint32) error {
	switch {
	case mode&setIDBits&^o.stat.Mode != 0 || !c.sharesOurView():
		return errSetsID
	case !o.is(unix.S_IFREG):
		return c.setMode(o, mode)
	case (mode^o.stat.Mode)&(setIDBits|unix.S_ISVTX) != 0:
		return errSetsID
	}
	err := c.act(func() error { return setPermissions(o.link(), mode) })
	if errors.Is(err, unix.EOPNOTSUPP) {
		return errSetsID
	}
	return err
}

// accessACL is the attribute that holds a file's access control list; see acl(5).
const accessACL = "system.posix_acl_access"

// An aclEntry is a struct posix_acl_xattr_entry.
type aclEntry struct {
	Tag, Permissions uint16
	ID               uint32
}

const (
	aclVersion, aclHeaderSize, aclEntrySize = 2, 4, 8

	aclOwner, aclGroup, aclMask, aclOthers = 0x01, 0x04, 0x10, 0x20
)

// setPermissions changes the nine permission bits as the kernel's posix_acl_chmod does.
func setPermissions(path string, mode uint32) error {
	entries, err := readACL(path)
	if err != nil {
		return err
	}
	// The mask, if there is one, comes after the group and takes the group's bits.
	var group *aclEntry
	for i := range entries {
		switch e := &entries[i]; e.Tag {
		case aclOwner:
			e.Permissions = uint16(mode >> 6 & 7)
		case aclGroup, aclMask:
			group = e
		case aclOthers:
			e.Permissions = uint16(mode & 7)
		}
	}
	if group == nil {
		return unix.EIO
	}
	group.Permissions = uint16(mode >> 3 & 7)
	value, err := binary.Append(binary.LittleEndian.AppendUint32(nil, aclVersion), binary.LittleEndian, entries)
	if err != nil {
		return err
	}
	return unix.Setxattr(path, accessACL, value, 0)
}

// readACL gives a file that has no list the three entries that stand for a plain mode.
func readACL(path string) ([]aclEntry, error) {
	value := make([]byte, maxXattr)
	size, err := unix.Getxattr(path, accessACL, value)
	if errors.Is(err, unix.ENODATA) {
		return []aclEntry{{Tag: aclOwner}, {Tag: aclGroup}, {Tag: aclOthers}}, nil
	} else if err != nil {
		return nil, err
	}
	entries := make([]aclEntry, max(size-aclHeaderSize, 0)/aclEntrySize)
	_, err = binary.Decode(value[aclHeaderSize:], binary.LittleEndian, entries)
	return entries, err
}
