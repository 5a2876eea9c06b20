package main_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// idle lets a shell run its traps, which it may put off during a read.
const idle = "; echo pid=$$; while :; do sleep 0.05; done"

func TestExitStatusAndDeathBySignal(t *testing.T) {
	inBothModes(t, func(w *workspace, prefix []string) {
		for _, script := range []string{"exit 0", "exit 71", "exit 255", "kill -TERM $$", "kill -KILL $$", "kill -PIPE $$", "ulimit -c 0; kill -SEGV $$"} {
			got, want := w.wait(w.start(append(prefix, "sh", "-c", script)...).cmd), w.wait(w.start("sh", "-c", script).cmd)
			if got.ExitStatus() != want.ExitStatus() || got.Signal() != want.Signal() {
				w.Errorf("%s: status %#x, want %#x", script, got, want)
			}
		}
	})
}

func TestSignalsAreForwarded(t *testing.T) {
	inBothModes(t, func(w *workspace, prefix []string) {
		const names = "HUP INT QUIT USR1 USR2 ALRM WINCH TERM"
		s := w.start(append(prefix, "sh", "-c", "for s in "+names+`; do trap "echo got $s" $s; done`+idle)...)
		s.number("pid")
		for name := range strings.FieldsSeq(names) {
			w.must(s.cmd.Process.Signal(unix.SignalNum("SIG" + name)))
			s.expect("got " + name)
		}
	})
}

func TestKillingTheFrontEndsTheProgram(t *testing.T) {
	w := newWorkspace(t)
	s := w.start(w.confined("sh", "-c", "echo pid=$$ broker=$PPID; read x")...)
	program, broker := s.number("pid"), s.number("broker")
	w.must(s.cmd.Process.Kill())
	w.awaitEnd(program)
	w.awaitEnd(broker)
}

func TestKillingTheBrokerEndsTheProgram(t *testing.T) {
	w := newWorkspace(t)
	s := w.start(w.confined("sh", "-c", "echo pid=$$ broker=$PPID; read x")...)
	program := s.number("pid")
	w.must(unix.Kill(s.number("broker"), unix.SIGKILL))
	s.expect("the broker has died")
	if status := w.wait(s.cmd); status.ExitStatus() != 71 {
		t.Errorf("status %#x", status)
	}
	w.awaitEnd(program)
}

func TestInheritedState(t *testing.T) {
	inBothModes(t, func(w *workspace, prefix []string) {
		const setUp = `ulimit -Sn 100; ulimit -Sc 0; umask 027; trap '' HUP INT; exec "$@" 4<public 7>&1`
		const show = `cat <&4; echo seven >&7; ls /proc/self/fd; cat /proc/self/limits; umask; pwd; sh -c 'kill -HUP $$; kill -INT $$; echo alive'`
		outer := []string{"sh", "-c", setUp, "sh"}
		want := w.run(append(outer, "sh", "-c", show)...)
		got := w.run(append(append(outer, prefix...), "sh", "-c", show)...)
		if got != want || !strings.HasPrefix(got.stdout, "open\nseven\n") || !strings.HasSuffix(got.stdout, "alive\n") {
			w.Errorf("got %+v\nwant %+v", got, want)
		}
	})
}

func TestReaderSeesTheProgramCloseAPipe(t *testing.T) {
	w := newWorkspace(t)
	reader, writer, err := os.Pipe()
	w.must(err)
	defer reader.Close()
	cmd := w.command(w.confined("sh", "-c", "echo out; echo three >&3; exec >&- 3>&-; read x")...)
	cmd.Stdout, cmd.ExtraFiles = writer, []*os.File{writer}
	input, err := cmd.StdinPipe()
	w.must(err)
	w.must(cmd.Start())
	writer.Close()
	text, err := io.ReadAll(reader)
	w.must(err)
	fmt.Fprintln(input)
	if status := w.wait(cmd); status != 0 || string(text) != "out\nthree\n" {
		t.Errorf("status %#x, output %q", status, text)
	}
}

func TestChildOutlivesTheProgram(t *testing.T) {
	w := newWorkspace(t)
	s := w.start(w.confined("sh", "-c", "exec 3<&0; echo broker=$PPID; (read x <&3; cat public key.secret 2>/dev/null; echo status=$?) &")...)
	broker := s.number("broker")
	if status := w.wait(s.cmd); status != 0 {
		t.Fatalf("status %#x", status)
	}
	s.send("\n")
	s.expect("^open\nstatus=1\n")
	w.awaitEnd(broker)
}

func TestFrontReapsTheBroker(t *testing.T) {
	w := newWorkspace(t)
	s := w.start(w.confined("sh", "-c", "echo broker=$PPID; i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; times")...)
	broker := s.number("broker")
	spent, err := time.ParseDuration(s.expect(`\d+m[\d.]+s`))
	w.must(err)
	w.wait(s.cmd)
	if stat, err := procfs.ReadStat(broker); err == nil {
		t.Errorf("the broker is left in state %c", stat.State)
	}
	if counted := s.cmd.ProcessState.UserTime(); counted < spent {
		t.Errorf("the program used %v of CPU, of which %v was counted", spent, counted)
	}
}
