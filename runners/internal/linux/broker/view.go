//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// An identity tells a file, as reached through one mount, from every other.
type identity struct {
	mount, inode uint64
	major, minor uint32
}

// identify describes name in dir without following it, or dir itself if name is empty.
func identify(dir int, name string) (identity, error) {
	return identifyWith(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT)
}

func identifyWith(dir int, name string, flags int) (identity, error) {
	var stat unix.Statx_t
	err := unix.Statx(dir, name, flags|unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_MNT_ID, &stat)
	return identity{mount: stat.Mnt_id, inode: stat.Ino, major: stat.Dev_major, minor: stat.Dev_minor}, err
}

// isEntry reports whether name in dir is the file that fd stands for.
func isEntry(dir int, name string, fd int) bool {
	named, err := identify(dir, name)
	pinned, pinnedErr := identify(fd, "")
	return err == nil && pinnedErr == nil && named == pinned
}

func onOneMount(a, b int) bool {
	first, err := identify(a, "")
	second, secondErr := identify(b, "")
	return err == nil && secondErr == nil && first.mount == second.mount
}

// sharesOurView reports whether a path means the same to the caller as to the broker.
// It can be false only under a policy that refuses nothing but set-id bits, as any
// other shuts chroot and namespaces.
func (c *call) sharesOurView() bool {
	for action := range policy.ActionCount {
		if c.Watched[action] && action != policy.SetID && action != policy.MachLookup {
			return true
		}
	}
	for _, link := range [...]string{"/root", "/ns/mnt", "/ns/user", "/ns/pid", "/ns/net", "/ns/ipc", "/ns/uts", "/ns/cgroup"} {
		ours, err := identifyWith(unix.AT_FDCWD, "/proc/self"+link, 0)
		if err != nil {
			continue // this kernel has no such namespaces
		}
		if theirs, err := identifyWith(unix.AT_FDCWD, procfs.Dir(c.tid)+link, 0); err != nil || theirs != ours {
			return false
		}
	}
	return true
}
