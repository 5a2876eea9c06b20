package gateway

import (
	"encoding/binary"
	"strings"

	"golang.org/x/net/http2/hpack"
)

// The names and numbers of RFC 9113.
const (
	http2Version    = "HTTP/2.0"
	http2Line       = "PRI * " + http2Version
	http2PrefaceEnd = "SM\r\n\r\n"

	frameHeaderSize   = 9
	frameHeaders      = 1
	frameContinuation = 9
	flagEndHeaders    = 0x04
	flagPadded        = 0x08
	flagPriority      = 0x20
	prioritySize      = 5
	firstTableSize    = 4096
)

const errBadFrame = fault("the HTTP/2 request is malformed or too long to check")

// inspectHTTP2 checks every request of HTTP/2 without TLS, as gRPC often uses it.
func (i *inspector) inspectHTTP2() error {
	if end, err := i.program.Peek(len(http2PrefaceEnd)); err != nil {
		return err
	} else if string(end) != http2PrefaceEnd {
		return errBadFrame
	}
	var refusal error
	decoder := hpack.NewDecoder(firstTableSize, func(f hpack.HeaderField) {
		if refusal == nil && (f.Name == ":authority" || strings.EqualFold(f.Name, "host")) {
			refusal = i.checkAuthority(f.Value)
		}
	})
	decoder.SetAllowedMaxDynamicTableSize(longestMessage)
	decoder.SetMaxStringLength(longestMessage)
	for size := len(http2PrefaceEnd); ; {
		if err := i.pass(int64(size), 0); err != nil {
			return err
		}
		header, err := i.program.Peek(frameHeaderSize)
		if err != nil {
			return err
		}
		size = frameHeaderSize + int(binary.BigEndian.Uint32(header)>>8)
		if kind := header[3]; kind != frameHeaders && kind != frameContinuation {
			continue
		}
		if size > longestMessage {
			return errBadFrame
		}
		frame, err := i.program.Peek(size)
		if err != nil {
			return err
		}
		if err := decodeFields(decoder, frame); err != nil {
			return err
		}
		if refusal != nil {
			return refusal
		}
	}
}

// decodeFields gives the decoder the fields in a HEADERS or CONTINUATION frame.
func decodeFields(decoder *hpack.Decoder, frame []byte) error {
	kind, flags, start, end := frame[3], frame[4], frameHeaderSize, len(frame)
	if kind == frameHeaders && flags&flagPadded != 0 && start < end {
		start, end = start+1, end-int(frame[start])
	}
	if kind == frameHeaders && flags&flagPriority != 0 {
		start += prioritySize
	}
	if start > end {
		return errBadFrame
	}
	if _, err := decoder.Write(frame[start:end]); err != nil || flags&flagEndHeaders != 0 && decoder.Close() != nil {
		return errBadFrame
	}
	return nil
}
