package confine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/startup"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/sigaction"
)

// Exact mode takes three processes: front → broker → program. The broker must be
// the ancestor of the whole sandbox, and outlive any daemon in it. So the front,
// which is the process that the user started, stands in for the program: its
// signals go to the broker, and the program's stops and its end come back.

// A message goes from the broker to the front.
type message struct {
	Status syscall.WaitStatus
	PID    int32
	// Changes counts the program's changes of state, this one included.
	Changes int32
	// Last is set when the sandbox is empty, and so the broker is about to exit.
	Last bool
	// TextSize bytes follow, for the front to print.
	TextSize uint32
}

var relayed = []unix.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTERM,
	unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGWINCH, unix.SIGPWR,
}

// startBroker uses the twin that was forked for the purpose, or else executes this program again.
func startBroker(r *request) (startup.Twin, error) {
	if twin, ok := startup.TakeTwin(); ok {
		return twin, nil
	}
	// The broker's end keeps its number, as the program is to inherit all others.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return startup.Twin{}, err
	}
	unix.CloseOnExec(pair[0])
	defer unix.Close(pair[1])
	args := append([]string{brokerName, strconv.Itoa(pair[1]), r.name}, r.args...)
	pid, err := syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Env: startup.Environment(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		return startup.Twin{}, fmt.Errorf("cannot start the broker (%w); mount /proc, or use --enforce kernel", err)
	}
	return startup.Twin{PID: pid, Socket: pair[0]}, nil
}

func front(r *request) (int, error) {
	started, err := startBroker(r)
	if err != nil {
		return 0, err
	}
	broker, brokerPID := os.NewFile(uintptr(started.Socket), "broker"), started.PID
	// The broker waits for this. If it is gone, the next read says so.
	_ = binary.Write(broker, binary.NativeEndian, startup.Inherited)
	sigaction.Relay(started.Socket, relayed...)
	// Whether a signal is ignored or blocked is up to the program, which may change its mind.
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, new(unix.Sigset_t), nil)
	// Whoever is at the other end of a pipe must see the program close it.
	for _, fd := range inheritedDescriptors() {
		if fd != unix.Stderr {
			unix.Close(fd)
		}
	}

	watching := false
	for {
		var m message
		if binary.Read(broker, binary.NativeEndian, &m) != nil {
			return 0, errors.New("the broker has died. The program was killed with it, and whatever it started can no longer " +
				"make the calls that the policy governs; run it again, and look for what killed the broker")
		}
		if !watching && m.Status.Continued() {
			watching = true
			go closeStderrAfter(int(m.PID))
		}
		if m.TextSize > 0 {
			// A background job that writes to its terminal may be sent SIGTTOU, and would try for ever.
			relay := sigaction.Of(unix.SIGTTOU)
			_ = sigaction.Ignore.Set(unix.SIGTTOU)
			_, _ = io.CopyN(os.Stderr, broker, int64(m.TextSize)) // the status matters more
			_ = relay.Set(unix.SIGTTOU)
		}
		if m.Last {
			// A container's first process may never reap an orphan, and the program's
			// CPU time reaches our parent only through a chain of waits.
			_, _ = syscall.Wait4(brokerPID, nil, 0, nil)
		}
		switch {
		case m.Status.Continued():
			continue
		case m.Status.Exited():
			return m.Status.ExitStatus(), nil
		case m.Status.Signaled():
			_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // a core file of ours would help nobody
			suffer(m.Status.Signal())
			return 128 + int(m.Status.Signal()), nil
		}
		// The news of a stop may be old, if we were stopped too.
		if program, err := procfs.ReadStat(int(m.PID)); err == nil && program.IsStopped() {
			suffer(m.Status.StopSignal())
			// Relayed as it came, a late SIGCONT could undo the next stop.
			_ = binary.Write(broker, binary.NativeEndian, sigaction.Info{Signal: int32(unix.SIGCONT), Sender: m.Changes})
		}
	}
}

// suffer lets a signal do to us what it did to the program.
func suffer(signal unix.Signal) {
	usual := sigaction.Of(signal)
	_ = new(sigaction.Action).Set(signal) // SIGKILL and SIGSTOP need no help
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), signal)
	_ = usual.Set(signal)
}

// inheritedDescriptors lists those that an execve would pass on.
func inheritedDescriptors() []int {
	all, _ := procfs.Numbered("/proc/self/fd") // the broker refuses to serve without /proc
	var inherited []int
	for _, fd := range all {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			inherited = append(inherited, fd)
		}
	}
	return inherited
}
