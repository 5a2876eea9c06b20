package gateway

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
)

const errNoHost = fault("a request to a proxy must name its host in the first line")

// errSwitched says that a request may have changed the protocol, so the next bytes are looked at afresh.
var errSwitched = errors.New("the protocol may have changed")

// inspectHTTP checks every request of a connection. The first sent bytes are already with the server.
func (i *inspector) inspectHTTP(sent int) error {
	for ; ; sent = 0 {
		h, err := readHead(i.program)
		if err != nil {
			return err
		}
		if err := i.checkHead(h); err != nil {
			return err
		}
		if _, err := i.server.Write(h.raw[sent:]); err != nil {
			return err
		}
		if h.version == http2Version {
			return i.inspectHTTP2()
		}
		if err := i.passBody(h); err != nil {
			return err
		}
		// If the server declines, another request may follow, and inspect knows one when it sees it.
		if h.mayChangeProtocol() && !i.toProxy {
			return errSwitched
		}
	}
}

func (i *inspector) checkHead(h *head) error {
	switch {
	case h.hasPathAlone() && i.toProxy:
		return errNoHost
	case h.hasPathAlone():
		return i.checkHostFields(h)
	}
	to, _, err := h.destination()
	if err != nil {
		return err
	}
	// A proxy that refused a tunnel still reads requests, so those in a tunnel may be meant for it.
	if h.isConnect() || i.toProxy || i.tunnelled {
		if err = i.checkOnward(&to); err == nil {
			i.to = to
		}
	} else {
		err = i.checkName(to)
	}
	if err != nil {
		return err
	}
	if h.isConnect() {
		i.toProxy, i.tunnelled = false, true
	}
	return i.checkHostFields(h)
}

func (i *inspector) checkHostFields(h *head) error {
	for _, host := range h.values("host") {
		if err := i.checkAuthority(host); err != nil {
			return err
		}
	}
	return nil
}

func (i *inspector) checkAuthority(authority string) error {
	if authority == "" {
		return nil
	}
	named, err := parseAuthority(authority, i.to.port)
	if err != nil {
		return err
	}
	if !i.toProxy && !i.tunnelled || named.port == i.to.port {
		return i.checkName(named)
	}
	// Some proxies go where this field says, port and all.
	return i.checkOnward(&named)
}

func (i *inspector) passBody(h *head) error {
	if h.bodySize >= 0 {
		return i.pass(h.bodySize, 0)
	}
	for {
		var raw []byte
		line, err := readLine(i.program, &raw)
		if err != nil {
			return err
		}
		digits, _, _ := strings.Cut(line, ";")
		size, err := strconv.ParseUint(digits, 16, 62)
		if err != nil {
			return errBadHead
		}
		if size == 0 {
			if _, err := readFields(i.program, &raw); err != nil {
				return err
			}
		}
		if bytes.Count(raw, []byte("\r")) != bytes.Count(raw, []byte("\n")) {
			return errBadHead
		}
		if _, err := i.server.Write(raw); err != nil || size == 0 {
			return err
		}
		if err := i.passChunk(int64(size)); err != nil {
			return err
		}
	}
}

func (i *inspector) passChunk(size int64) error {
	if err := i.pass(size, 0); err != nil {
		return err
	}
	if end, err := i.program.Peek(2); err != nil {
		return err
	} else if string(end) != "\r\n" {
		return errBadHead
	}
	return i.pass(2, 0)
}
