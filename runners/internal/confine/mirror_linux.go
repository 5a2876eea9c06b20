package confine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

// tell has nobody to complain to if the front is gone.
func (s *supervisor) tell(status syscall.WaitStatus, text string) {
	m := message{Status: status, Changes: s.changes, Last: (status.Exited() || status.Signaled()) && s.tracer.Childless(), TextSize: uint32(len(text))}
	if s.child != nil {
		m.PID = int32(s.child.PID)
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, m)
	_, _ = s.front.Write(append(encoded, text...))
}

// relaySignals passes on what the front receives. If the front is killed, so is
// the program that it stands for.
func (s *supervisor) relaySignals() {
	var info sigaction.Info
	for binary.Read(s.front, binary.NativeEndian, &info) == nil {
		if signal := unix.Signal(info.Signal); signal == unix.SIGINT || signal == unix.SIGTERM {
			s.tracer.Do(s.end)
		}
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
	s.tracer.Do(func() {
		if !s.ended {
			_ = unix.Kill(s.child.PID, signal)
		}
	})
}

// resume continues the program after the front, if it is still in the same stop.
func (s *supervisor) resume(stop int32) {
	s.tracer.Do(func() {
		var unseen unix.Siginfo
		err := unix.Waitid(unix.P_PID, s.child.PID, &unseen, unix.WSTOPPED|unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT, nil)
		if err == nil && unseen.Signo == 0 && s.changes == stop {
			_ = unix.Kill(s.child.PID, unix.SIGCONT)
		}
	})
}

// awaitContinue wakes the front when the program goes on. The tracer does not wait for
// that, as it would take the news of a traced process from that process's parent.
func (s *supervisor) awaitContinue(stop int32) {
	for errors.Is(unix.Waitid(unix.P_PID, s.child.PID, new(unix.Siginfo), unix.WCONTINUED|unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	s.tracer.Do(func() {
		if s.changes == stop {
			s.wakeFront()
		}
	})
}

// childChanged is told when any child of ours stops or ends.
func (s *supervisor) childChanged(pid int, status unix.WaitStatus) {
	if s.child != nil && pid == s.child.PID && !s.ended {
		s.mirror(syscall.WaitStatus(status))
	}
}

func (s *supervisor) mirror(status syscall.WaitStatus) {
	s.changes++
	s.ended = status.Exited() || status.Signaled()
	if status.Stopped() {
		go s.awaitContinue(s.changes)
	}
	if !s.ended {
		s.tell(status, "")
		return
	}
	s.flush()
	defer s.wakeFront()
	var text string
	if status != exited(0) {
		if err := s.child.Failure(); err != nil {
			status, text = exited(exitOS), fmt.Sprintf("%s: %s\n", s.name, printable(s.cannotStart(err).Error()))
		}
		if status.Signal() == unix.SIGKILL && s.brokePromise.Load() {
			status = syscall.WaitStatus(unix.SIGABRT) // as on OpenBSD, where it cannot be caught
		}
	}
	text += s.journal.summary(s.child.PID, status != exited(0)) + s.journal.trouble(s.name)
	if s.recorder != nil {
		s.ending = func() { s.tellRecorded(status, text) }
		if !s.tracer.Childless() {
			s.tell(continued, s.name+": waiting for the program's other processes to end; Ctrl-C stops waiting\n")
		}
		return
	}
	s.tell(status, text)
}

// continued is a status on which the front does nothing.
const continued = syscall.WaitStatus(0xffff)

// tellRecorded fails a run whose record has holes, as a policy would be made of it.
func (s *supervisor) tellRecorded(status syscall.WaitStatus, text string) {
	if err := s.recorder.trouble(); err != nil {
		status, text = exited(exitOS), text+fmt.Sprintf("%s: the record is incomplete: %s\n", s.name, printable(err.Error()))
	}
	s.tell(status, text)
}

// wakeFront is for a program that was continued or killed by its own pid.
func (s *supervisor) wakeFront() {
	if os.Getppid() == s.frontPID {
		_ = unix.Kill(s.frontPID, unix.SIGCONT)
	}
}
