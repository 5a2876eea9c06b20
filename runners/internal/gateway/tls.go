package gateway

import (
	"encoding/binary"
	"io"

	"golang.org/x/crypto/cryptobyte"
)

// The numbers of RFC 8446.
const (
	recordChangeCipher = 20
	recordAlert        = 21
	recordHandshake    = 22
	recordHeartbeat    = 24
	recordHeaderSize   = 5
	tlsMajorVersion    = 3
	clientHello        = 1
	serverNameExt      = 0
)

const errBadHello = fault("the TLS hello is malformed or too long to check")

// atTLS reports whether some server could take the next bytes for a TLS record.
func (i *inspector) atTLS() (bool, error) {
	start, err := i.program.Peek(1)
	if err != nil || start[0] < recordChangeCipher || start[0] > recordHeartbeat {
		return false, err
	}
	if start, err = i.program.Peek(2); err != nil {
		return false, nil //nolint:nilerr // The one byte is still to be passed on.
	}
	// Go's server takes any version below 0x1000, and skips alerts before the hello.
	isLenient := start[0] == recordHandshake || start[0] == recordAlert
	return start[1] == tlsMajorVersion || isLenient && start[1] < 0x10, nil
}

// inspectTLS checks the hello, and the second one for which a TLS 1.3 server may ask.
func (i *inspector) inspectTLS() error {
	for {
		records, hello, err := readHello(i.program)
		if err != nil {
			return err
		}
		names, err := serverNames(hello)
		if err != nil {
			return err
		}
		for _, name := range names {
			named, err := parseHost(name, i.to.port)
			if err != nil {
				return err
			}
			if err := i.checkName(named); err != nil {
				return err
			}
		}
		if _, err := i.server.Write(records); err != nil {
			return err
		}
		if again, err := i.skipToHello(); err != nil {
			return err
		} else if !again {
			return i.passRest()
		}
	}
}

// skipToHello passes on the records that may come between two hellos, and reports whether a hello is next.
func (i *inspector) skipToHello() (bool, error) {
	for {
		header, err := i.program.Peek(recordHeaderSize)
		if err != nil {
			return false, nil //nolint:nilerr // What is left is still to be passed on.
		}
		size := int(binary.BigEndian.Uint16(header[3:]))
		if header[0] == recordHandshake && size > 0 {
			// TLS 1.2 may send an encrypted record here, so more than its first byte must fit.
			start, err := i.program.Peek(recordHeaderSize + min(size, 5))
			if err != nil {
				return false, err
			}
			body := start[recordHeaderSize:]
			return body[0] == clientHello && (len(body) < 2 || body[1] == 0) && (len(body) < 5 || body[4] == tlsMajorVersion), nil
		}
		if header[0] < recordChangeCipher || header[0] > recordHandshake {
			return false, nil
		}
		if err := i.pass(int64(recordHeaderSize+size), 0); err != nil {
			return false, err
		}
	}
}

// readHello reads the records of one ClientHello, and returns them and the hello's body.
func readHello(r io.Reader) (records, hello []byte, err error) {
	var message []byte
	for len(records) < longestMessage {
		header, err := readBytes(r, recordHeaderSize)
		if err != nil {
			return nil, nil, err
		}
		if header[0] != recordHandshake {
			break
		}
		fragment, err := readBytes(r, int(binary.BigEndian.Uint16(header[3:])))
		if err != nil {
			return nil, nil, err
		}
		records, message = append(append(records, header...), fragment...), append(message, fragment...)
		rest := cryptobyte.String(message)
		var kind uint8
		if rest.ReadUint8(&kind) && kind != clientHello {
			break
		}
		if rest.ReadUint24LengthPrefixed((*cryptobyte.String)(&hello)) {
			if !rest.Empty() {
				break
			}
			return records, hello, nil
		}
	}
	return nil, nil, errBadHello
}

// serverNames returns every name in a hello. There should be at most one, but servers differ in
// which of several they take.
func serverNames(hello cryptobyte.String) ([]string, error) {
	const versionAndRandom = 2 + 32
	var skipped, extensions cryptobyte.String
	if !hello.Skip(versionAndRandom) || !hello.ReadUint8LengthPrefixed(&skipped) || // the session
		!hello.ReadUint16LengthPrefixed(&skipped) || !hello.ReadUint8LengthPrefixed(&skipped) { // ciphers and compression
		return nil, errBadHello
	}
	if !hello.Empty() && !hello.ReadUint16LengthPrefixed(&extensions) || !hello.Empty() {
		return nil, errBadHello
	}
	var names []string
	for !extensions.Empty() {
		var kind uint16
		var body, list cryptobyte.String
		if !extensions.ReadUint16(&kind) || !extensions.ReadUint16LengthPrefixed(&body) {
			return nil, errBadHello
		}
		if kind == serverNameExt && (!body.ReadUint16LengthPrefixed(&list) || !body.Empty()) {
			return nil, errBadHello
		}
		for !list.Empty() {
			var name cryptobyte.String
			if !list.Skip(1) || !list.ReadUint16LengthPrefixed(&name) {
				return nil, errBadHello
			}
			names = append(names, string(name))
		}
	}
	return names, nil
}
