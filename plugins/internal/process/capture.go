package process

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

const (
	// kept is how much of the start, and of the end, of some output is kept.
	kept = 4096
	// drainReads empties the largest pipe, yet ends under a writer that floods.
	drainReads = 64
	readSize   = 16 << 10
)

// Output is what was written to a pipe.
type Output struct {
	Size       uint64
	Head, Tail []byte
	// Whole is all of it, if [Capture.KeepWhole] allowed that much.
	Whole []byte
}

// A Capture reads a pipe without pause, so that no writer blocks on it.
type Capture struct {
	file *os.File
	conn syscall.RawConn

	mu     sync.Mutex
	buffer [readSize]byte
	output Output
	// wholeLimit is how much may be kept in output.Whole.
	wholeLimit uint64
}

func capture(file *os.File) *Capture {
	conn, _ := file.SyscallConn() // fails only for a nil file
	c := &Capture{file: file, conn: conn}
	go func() {
		for err := error(nil); err == nil; {
			closed := conn.Read(func(fd uintptr) bool {
				err = c.drain(fd)
				return !errors.Is(err, syscall.EAGAIN)
			})
			if closed != nil {
				return
			}
		}
	}()
	return c
}

// drain returns EAGAIN when the pipe is empty, and nil when it may hold more.
func (c *Capture) drain(fd uintptr) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for range drainReads {
		n, err := syscall.Read(int(fd), c.buffer[:])
		if err != nil {
			return err
		}
		if n == 0 {
			return os.ErrClosed
		}
		c.add(c.buffer[:n])
	}
	return nil
}

func (c *Capture) add(data []byte) {
	o := &c.output
	o.Size += uint64(len(data))
	o.Head = append(o.Head, data[:min(len(data), kept-len(o.Head))]...)
	o.Tail = append(o.Tail, data[max(0, len(data)-kept):]...)
	o.Tail = o.Tail[max(0, len(o.Tail)-kept):]
	if o.Size <= c.wholeLimit {
		o.Whole = append(o.Whole, data...)
	} else {
		o.Whole = nil
	}
}

// KeepWhole drops what was written so far, and keeps all that follows until it is
// next taken, unless that is more than limit.
func (c *Capture) KeepWhole(limit uint64) {
	c.TakeOutput()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.output, c.wholeLimit = Output{}, limit
}

// TakeOutput returns what was written since last time.
func (c *Capture) TakeOutput() Output {
	// An empty or closed pipe only means that there is nothing to add.
	_ = c.conn.Control(func(fd uintptr) { _ = c.drain(fd) })
	c.mu.Lock()
	defer c.mu.Unlock()
	output := c.output
	c.output, c.wholeLimit = Output{}, 0
	return output
}

// Take returns the start and the end of all that was written since last time.
func (c *Capture) Take() (head, tail string) {
	output := c.TakeOutput()
	return string(output.Head), string(output.Tail)
}
