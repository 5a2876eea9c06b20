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
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// pointAtSelf makes cmd run this same executable, even if its file has been replaced. In a
// launcher /proc/self/exe would be the launcher, so that gets a descriptor, which is returned.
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

// living has the sessions of the processes that we started and have not seen end. The
// end of one must not take the others for its orphans.
var living = struct {
	sync.Mutex
	sessions map[int]bool
}{sessions: map[int]bool{}}

// startTiedToUs starts cmd so that its process group dies when we do, and
// returns a function that kills and reaps all its descendants.
func startTiedToUs(cmd *exec.Cmd) (func(), error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	closePipe := func() {
		unix.Close(pipe[0])
		unix.Close(pipe[1])
	}
	living.Lock()
	defer living.Unlock()
	spared := childrenInOtherSessions()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Start(); err != nil {
		closePipe()
		return nil, err
	}
	if err := killGroupOnClose(pipe, cmd.Process.Pid); err != nil {
		closePipe()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	living.sessions[cmd.Process.Pid] = true
	return func() {
		closePipe()
		living.Lock()
		defer living.Unlock()
		delete(living.sessions, cmd.Process.Pid)
		killOrphans(spared)
	}, nil
}

// killGroupOnClose has the kernel kill a process group when either end of a pipe closes, as
// both do when we are killed. The parent-death signal reaches only one process.
func killGroupOnClose(pipe [2]int, group int) error {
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

// killOrphans kills the worker's descendants that we have adopted as a subreaper. It repeats
// until none is left, because the children of each one that dies are adopted in turn.
func killOrphans(spared []int) {
	for {
		var killed []int
		for _, pid := range childrenInOtherSessions() {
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

// childrenInOtherSessions finds a worker's descendants once they are ours. They can never
// join our own session, which is where a back end's helpers are. The caller holds the lock on living.
func childrenInOtherSessions() []int {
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
		if session, err := unix.Getsid(pid); err != nil || session == ourSession || living.sessions[session] {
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
