//go:build !linux

package tree

import "golang.org/x/sys/unix"

func mountOf(path string) (uint64, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return uint64(st.Dev), err
}

func onKernelFS(string) bool { return false }
