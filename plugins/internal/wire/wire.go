// Package wire frames the messages between a runner and its worker.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
	"golang.org/x/sys/unix"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// sizeBytes is the length of the number that comes before a message.
const sizeBytes = 4

// Send writes a message as MessagePack, after its length. Any raw bytes follow as they are.
// Both ends are the same program, so a struct's fields go by position.
func Send(w io.Writer, message any, raw ...byte) error {
	frame := bytes.NewBuffer(make([]byte, sizeBytes, 256+len(raw)))
	encoder := msgpack.NewEncoder(frame)
	encoder.UseArrayEncodedStructs(true)
	if err := encoder.Encode(message); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-sizeBytes))
	frame.Write(raw)
	_, err := w.Write(frame.Bytes())
	return err
}

// Receive reads the next message into what message points at.
func Receive(r io.Reader, message any) error {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > runnerv1.MaxMessageBytes {
		return fmt.Errorf("message too large: %d bytes", size)
	}
	encoded := make([]byte, size)
	if _, err := io.ReadFull(r, encoded); err != nil {
		return err
	}
	if err := checkLengths(encoded); err != nil {
		return fmt.Errorf("malformed message: %w", err)
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(encoded))
	// To skip an unknown field, the decoder would recurse as deeply as the sender liked.
	decoder.DisallowUnknownFields(true)
	return decoder.Decode(message)
}

// checkLengths refuses a message that holds less than it announces. The decoder allocates
// whatever is announced, so a few bytes from a worker could use up its runner's memory.
func checkLengths(encoded []byte) error {
	decoder := msgpack.NewDecoder(bytes.NewReader(encoded))
	for pending := 1; pending > 0; pending-- {
		var members int
		code, err := decoder.PeekCode()
		switch {
		case err != nil:
		case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
			members, err = decoder.DecodeArrayLen()
		case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
			members, err = decoder.DecodeMapLen()
			members *= 2 // a key and a value
		default:
			err = decoder.Skip()
		}
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF // The pipe itself has not ended.
		} else if err != nil {
			return err
		}
		pending += members
	}
	return nil
}

// FD is a blocking descriptor that is used through read and write alone. An
// os.File would bring in the poller, whose calls a policy may forbid.
type FD int

func (fd FD) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(fd), p)
		switch {
		case fd.shouldRetry(err, unix.POLLIN):
		case err != nil:
			return 0, err
		case n == 0 && len(p) > 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (fd FD) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		n, err := unix.Write(int(fd), p[written:])
		if fd.shouldRetry(err, unix.POLLOUT) {
			continue
		}
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// shouldRetry waits if need be: a launcher that shares the descriptor may have made it non-blocking.
func (fd FD) shouldRetry(err error, event int16) bool {
	if errors.Is(err, unix.EAGAIN) {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, -1)
		return err == nil || errors.Is(err, unix.EINTR)
	}
	return errors.Is(err, unix.EINTR)
}
