package host

import (
	"golang.org/x/sys/unix"
)

// Errno returns the error with a name such as "EACCES". No name, or one that
// this system lacks, gives EPERM, which is how Seatbelt refuses.
func Errno(name string) unix.Errno {
	const most = 200
	for errno := unix.Errno(1); name != "" && errno < most; errno++ {
		if unix.ErrnoName(errno) == name {
			return errno
		}
	}
	return unix.EPERM
}

// PolicyDir is the folder beside a run's ${WORK} in which a launcher finds the policy's text.
func PolicyDir(work string) string { return work + ".policy" }
