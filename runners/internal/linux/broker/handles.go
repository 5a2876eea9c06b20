//go:build linux

package broker

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// handles are descriptors that a thread keeps open from one call to the next, each under
// a number such as a caller's id. A handle only spares the kernel a search. What is read
// through it is read afresh, and checked against the thread's credentials of the moment.
// There is room for callers that take turns, such as the twenty threads of "git status".
type handles [32]struct{ key, fd int }

// affordableThreads is how many threads can keep handles with a small share of the broker's descriptors.
func affordableThreads() int32 {
	const share, perThread = 8, 3 * uint64(len(handles{}))
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // without it, none are kept
	return int32(min(limit.Cur/share/perThread, maxThreads))
}

// keepsHandles is false while the pool is large. Each blocked call adds a thread, which stays
// for a while afterwards, and their handles would leave no descriptor for the calls themselves.
func (p *pool) keepsHandles() bool { return p.size.Load() <= p.affordable }

// useHandle is [handles.use], but keeps nothing that the broker cannot afford.
func (c *call) useHandle(h *handles, key int, open func() (int, error), work func(handle int) (int, error)) (int, error) {
	if !c.pool.keepsHandles() {
		defer h.close()
	}
	return h.use(key, open, work)
}

// use calls work with the handle for a key, which must be positive.
//
// The handle of a thread dies with that thread, and never stands for a later one with its id.
// So if work fails with ESRCH or ENOENT on a kept handle, it is tried again on a new one.
func (h *handles) use(key int, open func() (int, error), work func(handle int) (int, error)) (int, error) {
	kept := &h[key%len(h)]
	if kept.key == key {
		if result, err := work(kept.fd); !errors.Is(err, unix.ESRCH) && !errors.Is(err, unix.ENOENT) {
			return result, err
		}
	}
	if kept.key != 0 {
		unix.Close(kept.fd)
		kept.key = 0
	}
	fd, err := open()
	if err != nil {
		return -1, err
	}
	kept.key, kept.fd = key, fd
	return work(fd)
}

func (h *handles) close() {
	for _, kept := range h {
		if kept.key != 0 {
			unix.Close(kept.fd)
		}
	}
	*h = handles{}
}

// readPinLink reads the link in /proc/self/fd that names a pin. Finding the link costs more
// than reading it, and pins reuse the same few numbers. The link stands for the number,
// so it names whichever file has that number when it is read.
func (c *call) readPinLink(fd int, buffer []byte) (int, error) {
	if !c.pool.keepsHandles() {
		return unix.Readlinkat(c.descriptors, strconv.Itoa(fd), buffer)
	}
	return c.thread.pinLinks.use(fd+1, func() (int, error) {
		return unix.Openat(c.descriptors, strconv.Itoa(fd), unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	}, func(link int) (int, error) { return unix.Readlinkat(link, "", buffer) })
}
