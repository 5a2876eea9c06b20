package process

import "golang.org/x/sys/unix"

// Traced reports whether a debugger is attached to a process.
func Traced(pid int) (bool, error) {
	const traced = 0x800 // P_TRACED
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_flag&traced != 0, err
}
