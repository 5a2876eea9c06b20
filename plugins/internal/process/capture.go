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

// A Capture reads a pipe without pause, so that no writer blocks on it.
type Capture struct {
	file *os.File
	conn syscall.RawConn

	mu         sync.Mutex
	buffer     [readSize]byte
	head, tail []byte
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
		c.head = append(c.head, c.buffer[:min(n, kept-len(c.head))]...)
		c.tail = append(c.tail, c.buffer[max(0, n-kept):n]...)
		c.tail = c.tail[max(0, len(c.tail)-kept):]
	}
	return nil
}

// Take returns the start and the end of all that was written since last time.
func (c *Capture) Take() (head, tail string) {
	// An empty or closed pipe only means that there is nothing to add.
	_ = c.conn.Control(func(fd uintptr) { _ = c.drain(fd) })
	c.mu.Lock()
	defer c.mu.Unlock()
	head, tail = string(c.head), string(c.tail)
	c.head, c.tail = nil, nil
	return head, tail
}
