package plugins

import (
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins/internal/process"
	"github.com/sandwitness/sandwitness/plugins/internal/wire"
)

// launchedFlag is the one argument of a worker behind a launcher, which may clear the environment.
const launchedFlag = "sandwitness-launched-worker"

func isLaunched() bool { return len(os.Args) == 2 && os.Args[1] == launchedFlag }

// A channel is a worker's connection to its runner.
type channel struct {
	requests io.Reader
	replies  io.Writer
	// stdout and stderr are set behind a launcher, where the worker itself reads what its children print.
	stdout, stderr *process.Capture
}

// openChannel takes the descriptors that the runner passed. A launcher passes on only the
// standard three, so a worker behind one moves those out of its children's reach.
func openChannel() (c channel, err error) {
	if !isLaunched() {
		return channel{requests: wire.FD(process.RequestFD), replies: wire.FD(process.ReplyFD)}, nil
	}
	runtime.GOMAXPROCS(1)
	var moved [3]int
	for fd := range moved {
		if moved[fd], err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, len(moved)); err != nil {
			return c, err
		}
	}
	c.requests, c.replies = wire.FD(moved[0]), wire.Marked{To: wire.FD(moved[1])}
	// The worker's own last words still go to the runner.
	keptStderr, os.Stderr = os.Stderr, os.NewFile(uintptr(moved[2]), "stderr")
	err = errors.Join(debug.SetCrashOutput(os.Stderr, debug.CrashOptions{}), process.EmptyInput())
	if err == nil {
		c.stdout, err = process.CaptureOwn(unix.Stdout)
	}
	if err == nil {
		c.stderr, err = process.CaptureOwn(unix.Stderr)
	}
	if err == nil {
		_, err = c.replies.Write(nil) // a mark alone tells the runner that the worker has started
	}
	return c, err
}

// keptStderr keeps the garbage collector from closing descriptor 2.
var keptStderr *os.File //nolint:unused // see above
