package tree

import (
	"slices"

	"golang.org/x/sys/unix"
)

func isUnnumbered(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && slices.Contains([]uint32{
		unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.DEVPTS_SUPER_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC, unix.PIPEFS_MAGIC,
		unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.NFS_SUPER_MAGIC,
	}, uint32(mount.Type))
}
