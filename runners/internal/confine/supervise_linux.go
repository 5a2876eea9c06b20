package confine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

// brokerName is the broker's argv[0]. Its socket and the front's name follow.
const brokerName = "sandwitness-broker"

// A supervisor is the broker's process, apart from the serving of calls.
type supervisor struct {
	*request
	front    *os.File
	frontPID int
	journal  *journal
	child    *linux.Child

	// reaping is held while the program's pid is used or given up.
	reaping sync.Mutex
	ended   bool
	changes int32
}

func asBroker(args []string) (status int, ok bool) {
	if len(args) < 3 || args[0] != brokerName {
		return 0, false
	}
	fd, fdErr := strconv.Atoi(args[1])
	r, err := parse(args[2], args[3:])
	if err := errors.Join(fdErr, err); err != nil {
		return complain(brokerName, err), true
	}
	unix.CloseOnExec(fd)
	nameProcess(r.name)
	s := &supervisor{request: r, front: os.NewFile(uintptr(fd), "front"), frontPID: os.Getppid()}
	if err := s.start(); err != nil {
		if s.child != nil {
			s.child.Abandon()
		}
		s.tell(exited(complain(r.name, err)), "")
		return 0, true
	}
	go s.relaySignals()
	s.reap()
	return 0, true
}

// nameProcess replaces "exe", in ps and in the log until the program has started.
func nameProcess(name string) {
	if text, err := unix.BytePtrFromString(name); err == nil {
		_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0)
	}
}

func exited(status int) syscall.WaitStatus { return syscall.WaitStatus(status << 8) }

func (s *supervisor) start() error {
	plan, program, err := s.plan()
	if err != nil {
		return err
	}
	defer plan.Close()
	if s.journal, err = openJournal(s.log); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("prctl(PR_SET_CHILD_SUBREAPER): %w", err)
	}
	inherited := inheritedDescriptors()
	if s.child, err = plan.Fork(program, s.command, s.environment()); err != nil {
		return err
	}
	if plan.Brokered {
		if _, err := plan.Serve(s.child.PID, s.child.Listener, devicesOf(inherited), s.journal.record); err != nil {
			return err
		}
	}
	if err := withdraw(inherited); err != nil {
		return err
	}
	return s.child.Run()
}

func devicesOf(descriptors []int) []uint64 {
	var devices []uint64
	for _, fd := range descriptors {
		var stat unix.Stat_t
		if unix.Fstat(fd, &stat) == nil && stat.Rdev != 0 {
			devices = append(devices, stat.Rdev)
		}
	}
	return devices
}

// withdraw leaves the program's process group, directory and descriptors. The
// program needs us to shut down cleanly, so no polite signal ends us either.
func withdraw(inherited []int) error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(null)
	if err := errors.Join(unix.Setpgid(0, 0), unix.Chdir("/")); err != nil {
		return err
	}
	for _, signal := range relayed {
		_ = sigaction.Ignore.Set(signal)
	}
	for _, fd := range inherited {
		if fd > unix.Stderr {
			unix.Close(fd)
		} else if err := unix.Dup3(null, fd, 0); err != nil {
			return err
		}
	}
	return nil
}

// tell has nobody to complain to if the front is gone.
func (s *supervisor) tell(status syscall.WaitStatus, text string) {
	m := message{Status: status, Changes: s.changes, Last: !status.Stopped() && childless(), TextSize: uint32(len(text))}
	if s.child != nil {
		m.PID = int32(s.child.PID)
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, m)
	_, _ = s.front.Write(append(encoded, text...))
}

// childless reaps what has ended, and reports whether that was everything.
func childless() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, unix.WALL|unix.WNOHANG, nil); pid <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
	}
}

// relaySignals passes on what the front receives. If the front is killed, so is
// the program that it stands for.
func (s *supervisor) relaySignals() {
	var info sigaction.Info
	for binary.Read(s.front, binary.NativeEndian, &info) == nil {
		if unix.Signal(info.Signal) == unix.SIGCONT {
			s.resume(info.Sender)
		} else if !s.reachedProgram(info) {
			s.signalProgram(unix.Signal(info.Signal))
		}
	}
	s.signalProgram(unix.SIGKILL)
}

// reachedProgram reports whether a signal went to the whole process group: from
// the terminal, or from inside the sandbox.
func (s *supervisor) reachedProgram(info sigaction.Info) bool {
	signal, sender := unix.Signal(info.Signal), int(info.Sender)
	if info.Code != sigaction.FromKernel {
		return sender == os.Getpid() || procfs.Descends(sender, os.Getpid())
	}
	if signal == unix.SIGHUP {
		// A terminal that hangs up tells only the leader of its session.
		session, err := unix.Getsid(0)
		return err == nil && session != s.frontPID
	}
	return slices.Contains([]unix.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGWINCH}, signal)
}

func (s *supervisor) signalProgram(signal unix.Signal) {
	s.reaping.Lock()
	defer s.reaping.Unlock()
	if !s.ended {
		_ = unix.Kill(s.child.PID, signal)
	}
}

// resume continues the program after the front, if it is still in the same stop.
func (s *supervisor) resume(stop int32) {
	s.reaping.Lock()
	defer s.reaping.Unlock()
	var unseen unix.Siginfo
	err := unix.Waitid(unix.P_PID, s.child.PID, &unseen, unix.WSTOPPED|unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT, nil)
	if err == nil && unseen.Signo == 0 && s.changes == stop {
		_ = unix.Kill(s.child.PID, unix.SIGCONT)
	}
}

// reap returns when the last process of the sandbox has ended.
func (s *supervisor) reap() {
	const changes = unix.WUNTRACED | unix.WCONTINUED | unix.WALL
	for {
		if err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), changes|unix.WEXITED|unix.WNOWAIT, nil); errors.Is(err, unix.ECHILD) {
			return
		}
		var status syscall.WaitStatus
		s.reaping.Lock()
		if pid, _ := syscall.Wait4(-1, &status, changes|unix.WNOHANG, nil); pid == s.child.PID && !s.ended {
			s.mirror(status)
		}
		s.reaping.Unlock()
	}
}

func (s *supervisor) mirror(status syscall.WaitStatus) {
	s.changes++
	s.ended = status.Exited() || status.Signaled()
	if s.ended || status.Continued() {
		defer s.wakeFront()
	}
	var text string
	switch {
	case status.Continued():
		return
	case s.ended && status != exited(0):
		if err := s.child.Failure(); err != nil {
			status, text = exited(exitOS), fmt.Sprintf("%s: %s\n", s.name, printable(s.cannotStart(err).Error()))
		}
		if status.Signal() == unix.SIGKILL && s.journal.killed(s.child.PID) {
			status = syscall.WaitStatus(unix.SIGABRT) // as on OpenBSD, where it cannot be caught
		}
		text += s.journal.summary(s.name)
	}
	if s.ended {
		text += s.journal.trouble(s.name)
	}
	s.tell(status, text)
}

// wakeFront is for a program that was continued or killed by its own pid.
func (s *supervisor) wakeFront() {
	if os.Getppid() == s.frontPID {
		_ = unix.Kill(s.frontPID, unix.SIGCONT)
	}
}
