package tree

import "golang.org/x/sys/unix"

// mountOf tells even two mounts of one file system apart, as rename does.
func mountOf(path string) (uint64, error) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_MNT_ID, &st)
	if st.Mask&unix.STATX_MNT_ID == 0 {
		return unix.Mkdev(st.Dev_major, st.Dev_minor), err
	}
	return st.Mnt_id, err
}

// onKernelFS reports whether path is on a file system such as /proc, where only
// the kernel makes or changes files, whatever the permissions say.
func onKernelFS(path string) bool {
	var st unix.Statfs_t
	if unix.Statfs(path, &st) != nil {
		return false
	}
	return st.Type == unix.PROC_SUPER_MAGIC || st.Type == unix.SYSFS_MAGIC || st.Type == unix.DEVPTS_SUPER_MAGIC
}
