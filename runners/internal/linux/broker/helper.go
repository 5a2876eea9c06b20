//go:build linux

package broker

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
	"github.com/sandwitness/sandwitness/runners/internal/linux/tracer"
)

// A helper is a thread inside the caller's process that makes calls for us, and
// ends with the call that it was made for. It costs some tenths of a millisecond, so
// it is used only for what the broker cannot do from outside: reaching into a process
// that is not dumpable, fetching a descriptor where pidfd_getfd is refused, and the
// few calls whose outcome depends on which process makes them.
//
// The program's own threads can rewrite any memory that a helper's call reads. So a
// helper is given only calls that are harmless whatever that memory holds.
type helper struct {
	*tracer.Helper
	descriptors tracer.Descriptors
	// near and far are our end of a socket pair, and the helper's number for the other.
	near int
	far  uint64
	// added are the numbers that the helper has open and the program has not.
	added []int
	// closedCopies is set once it no longer has the program's descriptors.
	closedCopies bool
	// scratch is the address of memory that we have mapped in the process, or zero.
	scratch uint64
}

const scratchSize = 32 << 10

// A restart is a handler's wait for its caller to make the same call again.
type restart struct {
	call tracer.Syscall
	// id gets the id of the new notice, and is closed if the thread does something else.
	id chan uint64
}

// handOver gives a notice to the handler that waits for it, if one does.
func (c *call) handOver() bool {
	waiting, found := c.restarts.take(c.tid)
	if !found {
		return false
	}
	defer close(waiting.id)
	if waiting.call != c.made {
		return false
	}
	waiting.id <- c.notice.ID
	return true
}

// serveInjected answers a call that the tracer had a thread make.
func (c *call) serveInjected() {
	if !c.isPrctl(calls.Control) {
		c.listener.Continue(c.notice.ID)
	} else if _, err := c.listener.Inject(c.notice.ID, c.integer(3), true, true); err != nil {
		c.answer(err)
	}
}

var errTooLate = errors.New("the call has had an effect, and cannot be restarted")

// helper returns the call's helper, and makes one if need be. For that the caller
// must leave its call and make it again. If it does something else instead, such as
// run a signal handler, the error is errAnswered and nothing more can be done for it.
func (c *call) helper(descriptors tracer.Descriptors) (*helper, error) {
	if i := slices.IndexFunc(c.helpers, func(h *helper) bool { return h.descriptors == descriptors }); i >= 0 {
		return c.helpers[i], nil
	}
	if c.acted {
		return nil, errTooLate
	}
	if err := c.confirm(); err != nil {
		return nil, err
	}
	if !c.isTraceable(c.callerPID()) {
		return nil, unix.EPERM
	}
	c.cover()
	again, dismissed := restart{c.made, make(chan uint64, 1)}, false
	thread, err := c.tracer.NewHelper(c.tid, descriptors, func() {
		dismissed = true
		c.restarts.put(c.tid, again)
		c.listener.Fail(c.notice.ID, tracer.RestartAlways)
	})
	h := &helper{Helper: thread, descriptors: descriptors, near: -1}
	if err == nil {
		c.helpers = append(c.helpers, h)
	}
	if dismissed && !c.awaitRestart(again) {
		return nil, errAnswered
	}
	if errors.Is(err, tracer.ErrStopped) {
		return c.helper(descriptors)
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// optionalHelper is helper for a call that we can also make ourselves, if less
// faithfully. It returns nil for a program with a filter of its own, which might
// kill it for the helper's calls.
func (c *call) optionalHelper() *helper {
	status, _ := c.callerStatus()
	ours, err := procfs.Filters(c.pid)
	if err != nil || int(status.Number("Seccomp_filters", 10)) != ours+len(c.layers) {
		return nil
	}
	h, _ := c.helper(tracer.CopiedDescriptors)
	return h
}

func (c *call) awaitRestart(again restart) (restarted bool) {
	var id uint64
	select {
	case id, restarted = <-again.id:
	case <-time.After(time.Second):
		// The entry may be a later handler's by now, which is then given up too.
		if unclaimed, found := c.restarts.take(c.tid); found {
			close(unclaimed.id)
		}
		id, restarted = <-again.id
	}
	if restarted {
		c.notice.ID = id
	}
	return restarted
}

// neededHelper is helper for a call that must be refused without one.
func (c *call) neededHelper() (*helper, error) {
	h, err := c.helper(tracer.CopiedDescriptors)
	if err == nil || errors.Is(err, errAnswered) {
		return h, err
	}
	return nil, c.decline(Event{Operation: "broker"}, unix.EPERM, fmt.Sprintf("the broker has to trace this process to make this call, "+
		"and cannot (%v), as when a debugger has it or its program cannot be read; --enforce kernel needs no broker", err))
}

func (h *helper) end() {
	if h.scratch != 0 {
		_, _ = h.Call(unix.SYS_MUNMAP, h.scratch, scratchSize) // fails only if the process has ended
	}
	h.End()
	if h.near >= 0 {
		unix.Close(h.near)
	}
}

// closeCopies is for a call that blocks. Were the helper to keep the program's files open
// meanwhile, a reader would not see the end of a pipe that the program has closed.
func (h *helper) closeCopies() {
	if h.closedCopies || h.descriptors != tracer.CopiedDescriptors {
		return
	}
	h.closedCopies = true
	first := 0
	for _, kept := range append(slices.Sorted(slices.Values(h.added)), math.MaxInt32) {
		if first < kept {
			_, _ = h.Call(unix.SYS_CLOSE_RANGE, uint64(first), uint64(kept-1)) // fails only if the process has ended
		}
		first = kept + 1
	}
}

// startAgain has the caller repeat a call of which nothing has been done, with a new helper.
func (c *call) startAgain() error {
	if err := c.tracer.Interrupt(c.tid); err != nil {
		return err
	}
	return tracer.RestartAlways
}

// give returns the helper's number for a copy of one of our descriptors.
func (h *helper) give(fd int) (uint64, error) {
	theirs, err := h.Call(unix.SYS_PRCTL, calls.Control, calls.TakeDescriptor, uint64(fd))
	if err == nil {
		h.added = append(h.added, theirs)
	}
	return uint64(theirs), err
}

// connect makes the socket pair, unless it exists. A socket of this type ignores any
// address that a message names.
func (h *helper) connect() error {
	if h.near >= 0 {
		return nil
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pair[1])
	if h.far, err = h.give(pair[1]); err != nil {
		unix.Close(pair[0])
		return err
	}
	h.near = pair[0]
	return nil
}

// transfer is [call.transfer] through the socket pair.
func (h *helper) transfer(trap uintptr, address uint64, data []byte) error {
	const mostAtOnce = 64 << 10
	if err := h.connect(); err != nil {
		return err
	}
	for piece := range slices.Chunk(data, mostAtOnce) {
		var err error
		if trap == unix.SYS_PROCESS_VM_READV {
			if _, err = h.Call(unix.SYS_WRITE, h.far, address, uint64(len(piece))); err == nil {
				_, err = unix.Read(h.near, piece)
			}
		} else if _, err = unix.Write(h.near, piece); err == nil {
			_, err = h.Call(unix.SYS_READ, h.far, address, uint64(len(piece)))
		}
		if err != nil {
			return err
		}
		address += uint64(len(piece))
	}
	return nil
}

// place copies data to the helper's scratch memory, and returns its address there.
// The data is built by a function of that address, as it may point into itself.
func (c *call) place(h *helper, data func(address uint64) []byte) (uint64, error) {
	if h.scratch == 0 {
		const noFile = ^uint64(0)
		address, err := h.Call(unix.SYS_MMAP, 0, scratchSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, noFile)
		if err != nil {
			return 0, err
		}
		h.scratch = uint64(address)
	}
	return h.scratch, c.write(h.scratch, data(h.scratch))
}

// placeRights places a message that has no data, and holds or has room for one descriptor.
func (c *call) placeRights(h *helper, fd int) (uint64, error) {
	if err := h.connect(); err != nil {
		return 0, err
	}
	return c.place(h, func(address uint64) []byte {
		rights := unix.UnixRights(fd)
		message := header{control: address + unix.SizeofMsghdr, controlSize: uint64(len(rights))}
		return slices.Concat(bytesOf(&message), rights)
	})
}

// fetch returns our own copy of one of the helper's descriptors.
func (c *call) fetch(h *helper, fd int) (int, error) {
	message, err := c.placeRights(h, fd)
	if err != nil {
		return -1, err
	}
	if _, err := h.Call(unix.SYS_SENDMSG, h.far, message, unix.MSG_NOSIGNAL); err != nil {
		return -1, err
	}
	return c.hold(ReceiveDescriptor(h.near))
}

// ReceiveDescriptor takes a message that must hold one descriptor, without waiting for it.
func ReceiveDescriptor(socket int) (int, error) {
	// With no room for padding, the kernel passes one descriptor and closes any others.
	control := make([]byte, unix.CmsgLen(4))
	_, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return -1, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return -1, unix.EBADF
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 1 {
		return -1, unix.EBADF
	}
	return fds[0], nil
}

// pinAsCaller pins a path in the caller's own directory in /proc, which the kernel lets a
// process see even when it is not dumpable. A race can make the result another file, so
// it must be judged afterwards.
func (c *call) pinAsCaller(path string, flags int) (int, error) {
	h, err := c.neededHelper()
	if err != nil {
		return -1, err
	}
	return c.openThrough(h, path, unix.O_PATH|flags&unix.O_NOFOLLOW)
}

// readAsCaller opens such a file to read. Landlock first keeps the helper from opening
// any other, as the program can rewrite the path.
func (c *call) readAsCaller(o *object) (int, error) {
	h, err := c.neededHelper()
	if err != nil {
		return -1, err
	}
	access := landlock.ReadFile
	if o.is(unix.S_IFDIR) {
		access = landlock.ReadDir
	}
	ruleset, err := landlock.New(landlock.ReadFile|landlock.ReadDir, 0, 0)
	if err != nil {
		return -1, err
	}
	defer ruleset.File.Close()
	if err := ruleset.GrantPinned(o.fd, access); err != nil {
		return -1, err
	}
	theirs, err := h.give(int(ruleset.File.Fd()))
	if err == nil {
		_, err = h.Call(unix.SYS_LANDLOCK_RESTRICT_SELF, theirs)
	}
	if err != nil {
		return -1, err
	}
	return c.openThrough(h, o.physical, unix.O_RDONLY|unix.O_NONBLOCK)
}

func (c *call) openThrough(h *helper, path string, flags int) (int, error) {
	name, err := c.place(h, func(uint64) []byte { return append([]byte(path), 0) })
	if err != nil {
		return -1, err
	}
	workingDir := unix.AT_FDCWD
	fd, err := h.Call(unix.SYS_OPENAT, uint64(workingDir), name, uint64(flags))
	if err != nil {
		return -1, err
	}
	h.added = append(h.added, fd)
	return c.fetch(h, fd)
}
