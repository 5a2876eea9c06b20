package main_test

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A session is a running command, and our end of its input and output.
type session struct {
	*workspace
	cmd    *exec.Cmd
	line   *os.File
	unread []byte
}

// start runs a command with a socket for its standard streams.
func (w *workspace) start(args ...string) *session {
	w.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	w.must(err)
	return w.attach(pair[0], pair[1], &syscall.SysProcAttr{Setsid: true}, args)
}

// startInTerminal runs a command as the leader of a session on a new pty.
func (w *workspace) startInTerminal(args ...string) *session {
	w.Helper()
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	ours, err := unix.Open("/dev/ptmx", flags, 0)
	w.must(err)
	w.must(unix.IoctlSetPointerInt(ours, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(ours, unix.TIOCGPTN)
	w.must(err)
	theirs, err := unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	w.must(err)
	return w.attach(ours, theirs, &syscall.SysProcAttr{Setsid: true, Setctty: true}, args)
}

func (w *workspace) attach(ours, theirs int, attributes *syscall.SysProcAttr, args []string) *session {
	w.Helper()
	w.must(unix.SetNonblock(ours, true)) // for deadlines
	s := &session{workspace: w, cmd: w.command(args...), line: os.NewFile(uintptr(ours), "ours")}
	streams := os.NewFile(uintptr(theirs), "theirs")
	defer streams.Close()
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr, s.cmd.SysProcAttr = streams, streams, streams, attributes
	w.must(s.cmd.Start())
	w.Cleanup(func() {
		s.line.Close()
		_ = s.cmd.Wait() // the test's context has killed it, if it was still running
	})
	return s
}

func (s *session) send(text string) {
	s.Helper()
	_, err := s.line.WriteString(text)
	s.must(err)
}

// expect reads up to a match, and returns its last group.
func (s *session) expect(pattern string) string {
	s.Helper()
	expected := regexp.MustCompile(pattern)
	s.must(s.line.SetReadDeadline(time.Now().Add(patience)))
	for buffer := make([]byte, 4096); !expected.Match(s.unread); {
		n, err := s.line.Read(buffer)
		if err != nil {
			s.Fatalf("no %q in %q: %v", pattern, s.unread, err)
		}
		s.unread = append(s.unread, buffer[:n]...)
	}
	groups := expected.FindSubmatch(s.unread)
	s.unread = s.unread[expected.FindIndex(s.unread)[1]:]
	return string(groups[len(groups)-1])
}

// number reads what the program prints as name=123.
func (s *session) number(name string) int {
	s.Helper()
	n, err := strconv.Atoi(s.expect(name + `=(\d+)\s`))
	s.must(err)
	return n
}
