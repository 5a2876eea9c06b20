package process

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// pointAtSelf makes cmd run the very bytes that are running now. To a launcher
// /proc/self/exe would mean the launcher, so it is given a descriptor.
func pointAtSelf(cmd *exec.Cmd, launcher bool) (*os.File, error) {
	cmd.Path = "/proc/self/exe"
	if !launcher {
		return nil, nil
	}
	image, err := os.Open(cmd.Path)
	if err != nil {
		return nil, err
	}
	cmd.Path = fmt.Sprintf("/proc/self/fd/%d", RequestFD+len(cmd.ExtraFiles))
	cmd.ExtraFiles = append(cmd.ExtraFiles, image)
	return image, nil
}

// SealDescriptors keeps inherited descriptors from the programs we start.
func SealDescriptors() {
	// Before Linux 5.11 only those that callers know by number are sealed.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
}

// FollowParent has nothing to do here: the kernel ends us with our parent.
func FollowParent() {}

// startTethered starts cmd so that its process group dies when we do, and
// returns a function that kills and reaps all its descendants.
func startTethered(cmd *exec.Cmd) (func(), error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	var tether [2]int
	if err := unix.Pipe2(tether[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	cut := func() {
		unix.Close(tether[0])
		unix.Close(tether[1])
	}
	spared := adopted()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Start(); err != nil {
		cut()
		return nil, err
	}
	if err := arm(tether, cmd.Process.Pid); err != nil {
		cut()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return func() {
		cut()
		reap(spared)
	}, nil
}

// arm has the kernel kill a process group when either end of a pipe closes, as
// both do when we are killed. The parent-death signal reaches only one process.
func arm(pipe [2]int, group int) error {
	for _, fd := range pipe {
		for _, setting := range [][2]int{
			{unix.F_SETOWN, -group},
			{unix.F_SETSIG, int(unix.SIGKILL)},
			{unix.F_SETFL, unix.O_ASYNC},
		} {
			if _, err := unix.FcntlInt(uintptr(fd), setting[0], setting[1]); err != nil {
				return fmt.Errorf("tie the process group to its parent: %w", err)
			}
		}
	}
	return nil
}

// reap kills orphans until none is left: each death may hand us more.
func reap(spared []int) {
	for {
		var killed []int
		for _, pid := range adopted() {
			if !slices.Contains(spared, pid) && unix.Kill(pid, unix.SIGKILL) == nil {
				killed = append(killed, pid)
			}
		}
		if len(killed) == 0 {
			return
		}
		for _, pid := range killed {
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // the next round finds it again
		}
	}
}

// adopted lists our children in other sessions. A worker's descendants can
// never join ours, where a back end's own helpers are.
func adopted() []int {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	if errors.Is(err, unix.ECHILD) {
		return nil
	}
	self := strconv.Itoa(os.Getpid())
	ourSession, _ := unix.Getsid(0)
	entries, _ := os.ReadDir("/proc")
	var children []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if session, err := unix.Getsid(pid); err != nil || session == ourSession {
			continue
		}
		// The state and the parent follow the name, which may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 1 && string(fields[1]) == self {
			children = append(children, pid)
		}
	}
	return children
}
