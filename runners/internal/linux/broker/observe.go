//go:build linux

package broker

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/promisecalls"
)

// observe tells a layer that is being learned which promises a call would need.
func (c *call) observe(layer *layerBinding) {
	if launching, _ := c.isLauncher(layer); launching {
		return
	}
	call := promisecalls.Call{Number: c.notice.Number, Args: &c.notice.Args, Thread: c.tid, PID: c.callerPID, Pathless: c.pathless}
	for {
		missing, allowed := promisecalls.Check(pledge.Stdio|pledge.Promises(layer.first.promises.Load()), call)
		if allowed || c.wouldBeSupplied() {
			return
		}
		if layer.notePromise(missing); missing == 0 {
			return
		}
	}
}

func (l *Layer) notePromise(promise pledge.Promises) {
	l.first.promises.Or(uint64(promise))
	l.Observe(promise)
}

// wouldBeSupplied reports whether a pledged program gets this with no promise.
// What [call.supply] only fails softly does not count: the program may need the answer.
func (c *call) wouldBeSupplied() bool {
	if c.Call == nil || !c.NamesFile() {
		return c.notice.Number == unix.SYS_MMAP && c.inLoader() || c.turnsOnBTI()
	}
	name, _ := c.text(c.notice.Args[c.From.Path.Index()])
	_, forLibc := promisecalls.LibcFile(pledge.Stdio, path.Clean(name), c.Kind == calls.Open && writes(c.flags()))
	return !c.resolves(unix.RESOLVE_IN_ROOT) && (forLibc || c.inLoader())
}
