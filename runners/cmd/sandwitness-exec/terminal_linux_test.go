package main_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
)

func TestProgramHasTheTerminal(t *testing.T) {
	inBothModes(t, func(w *workspace, prefix []string) {
		s := w.startInTerminal(append(prefix, "sh", "-c", `test -t 0 && stty rows 31 cols 97 && stty size; read x </dev/tty; echo "<$x>" >/dev/tty`)...)
		s.expect("31 97")
		s.send("typed\n")
		s.expect("<typed>")
	})
}

func TestCtrlCArrivesOnce(t *testing.T) {
	w := newWorkspace(t)
	s := w.startInTerminal(w.confined("sh", "-c", `n=0; trap 'n=$((n+1)); echo interrupted' INT; trap 'echo count=$n' USR1; trap 'echo passed' TERM`+idle)...)
	s.number("pid")
	// Holding the front back keeps a second signal from merging with the first.
	w.must(s.cmd.Process.Signal(unix.SIGSTOP))
	w.awaitState(s.cmd.Process.Pid, 'T')
	s.send(ctrlC)
	s.expect("interrupted")
	w.must(s.cmd.Process.Signal(unix.SIGCONT))
	w.must(s.cmd.Process.Signal(unix.SIGTERM))
	s.expect("passed")
	w.must(s.cmd.Process.Signal(unix.SIGUSR1))
	if count := s.number("count"); count != 1 {
		t.Errorf("it arrived %d times", count)
	}
}

func TestHangUpEndsTheProgram(t *testing.T) {
	inBothModes(t, func(w *workspace, prefix []string) {
		s := w.startInTerminal(append(prefix, "sh", "-c", ":"+idle)...)
		s.number("pid")
		s.line.Close()
		if status := w.wait(s.cmd); status.Signal() != unix.SIGHUP {
			w.Errorf("status %#x", status)
		}
	})
}

func TestJobControl(t *testing.T) {
	inBothModes(t, func(w *workspace, prefix []string) {
		w.write("job", `echo pid=$$; while read x; do echo "<$x>"; done`)
		s := w.startInTerminal("env", "PS1=ready:", "sh", "-i")
		s.expect("ready:")
		s.send("'" + strings.Join(prefix, "' '") + "' sh job\n")
		program := s.number("pid")
		for range 2 {
			s.send(ctrlZ)
			s.expect("(?s)Stopped.*ready:")
			w.awaitState(program, 'T')
			s.send("fg\n")
			w.awaitState(program, 'S')
			s.send("typed\n")
			s.expect("<typed>")
		}
		s.send(ctrlC)
		s.expect("ready:")
		s.send("echo status=$?\n")
		if status := s.number("status"); status != 128+int(unix.SIGINT) {
			w.Errorf("status %d", status)
		}
	})
}

func TestInteractiveBash(t *testing.T) {
	w := newWorkspace(t)
	s := w.startInTerminal(w.confined("env", "PS1=ready:", testenv.Program(t, "bash"), "--norc", "-i")...)
	for _, step := range []struct{ keys, reply string }{
		{"", "^ready:"},
		{"cat pub\t| tr a-z A-Z\n", "OPEN\r\nready:"},
		{"cat key.secret\n", "Operation not permitted\r\nready:"},
		{"echo $((6*7)); tr a-z A-Z\n", "42\r\n"},
		{"first\n", "FIRST"},
		{ctrlZ, "(?s)Stopped.*ready:"},
		{"fg\n", "tr a-z A-Z\r\n"},
		{"second\n", "SECOND"},
		{ctrlC, "ready:"},
		{"exit\n", "exit"},
	} {
		s.send(step.keys)
		s.expect(step.reply)
	}
	if status := w.wait(s.cmd); status.ExitStatus() != 128+int(unix.SIGINT) {
		t.Errorf("status %#x", status)
	}
}
