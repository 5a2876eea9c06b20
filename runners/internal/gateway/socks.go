package gateway

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/netip"
	"slices"
)

// The numbers of RFC 1928 and RFC 1929.
const (
	socks4 = 4
	socks5 = 5

	socksConnect = 1

	socksNoLogin      = 0
	socksPassword     = 2
	socksLoginVersion = 1

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4
)

const errBadSOCKS = fault("the SOCKS request is malformed, or asks for something other than a TCP connection")

// inspectSOCKS checks what is asked of a SOCKS proxy.
func (i *inspector) inspectSOCKS() error {
	read := readSOCKS4
	if i.nextIs(socks5) {
		if err := i.passSOCKSLogin(); err != nil {
			return err
		}
		read = readSOCKS5
	}
	var raw bytes.Buffer
	to, err := read(io.TeeReader(i.program, &raw))
	if err != nil {
		return err
	}
	if err := i.checkOnward(&to); err != nil {
		return err
	}
	if _, err := raw.WriteTo(i.server); err != nil {
		return err
	}
	i.to, i.toProxy = to, false
	return errSwitched
}

func (i *inspector) nextIs(c byte) bool {
	next, err := i.program.Peek(1)
	return err == nil && next[0] == c
}

// passSOCKSLogin offers the proxy only the methods after which the request can still be read.
func (i *inspector) passSOCKSLogin() error {
	methods, err := readSOCKSMethods(i.program)
	if err != nil {
		return err
	}
	methods = slices.DeleteFunc(methods, func(method byte) bool { return method != socksNoLogin && method != socksPassword })
	if _, err := i.server.Write(append([]byte{socks5, byte(len(methods))}, methods...)); err != nil || !i.nextIs(socksLoginVersion) {
		return err
	}
	size := 1
	for range 2 { // the user's name and the password
		login, err := i.program.Peek(size + 1)
		if err != nil {
			return err
		}
		size += 1 + int(login[size])
	}
	return i.pass(int64(size), 0)
}

func readSOCKSMethods(r io.Reader) ([]byte, error) {
	if _, err := readBytes(r, 1); err != nil {
		return nil, err
	}
	return readCounted(r)
}

// readCounted reads a length in one byte, and then that many bytes.
func readCounted(r io.Reader) ([]byte, error) {
	size, err := readBytes(r, 1)
	if err != nil {
		return nil, err
	}
	return readBytes(r, int(size[0]))
}

func readSOCKS5(r io.Reader) (destination, error) {
	start, err := readBytes(r, 4)
	if err != nil {
		return destination{}, err
	}
	var host []byte
	switch kind := start[3]; {
	case start[0] != socks5 || start[1] != socksConnect:
		err = errBadSOCKS
	case kind == socksIPv4:
		host, err = readBytes(r, 4)
	case kind == socksIPv6:
		host, err = readBytes(r, 16)
	case kind == socksName:
		host, err = readCounted(r)
	default:
		err = errBadSOCKS
	}
	if err != nil {
		return destination{}, err
	}
	if address, _ := netip.AddrFromSlice(host); start[3] != socksName {
		host = address.AppendTo(nil)
	}
	port, err := readBytes(r, 2)
	if err != nil {
		return destination{}, err
	}
	return parseHost(string(host), binary.BigEndian.Uint16(port))
}

func readSOCKS4(r io.Reader) (destination, error) {
	start, err := readBytes(r, 8)
	if err != nil {
		return destination{}, err
	}
	if start[1] != socksConnect {
		return destination{}, errBadSOCKS
	}
	if _, err := readToNUL(r); err != nil { // the user's name
		return destination{}, err
	}
	host := netip.AddrFrom4([4]byte(start[4:])).String()
	// In SOCKS 4a, an address from 0.0.0.1 to 0.0.0.255 says that a name follows.
	if address := binary.BigEndian.Uint32(start[4:]); address > 0 && address <= 0xff {
		if host, err = readToNUL(r); err != nil {
			return destination{}, err
		}
	}
	return parseHost(host, binary.BigEndian.Uint16(start[2:]))
}

func readToNUL(r io.Reader) (string, error) {
	var text []byte
	for len(text) <= 0xff {
		c, err := readBytes(r, 1)
		if err != nil || c[0] == 0 {
			return string(text), err
		}
		text = append(text, c[0])
	}
	return "", errBadSOCKS
}
