package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

const (
	// longestMessage bounds what is held back to be checked: an HTTP head or a TLS hello.
	longestMessage = 64 << 10
	// linesWatched is how many lines of another text protocol are read in case TLS or HTTP
	// follows, as it does after SMTP's STARTTLS.
	linesWatched = 4
)

// A fault is why the program's bytes cannot be checked, and so are refused.
type fault string

func (f fault) Error() string { return string(f) }

// errDenied ends a connection whose denial has been recorded.
var errDenied = errors.New("the host list denies it")

// An inspector passes the program's bytes to the server. It holds back each message that names
// a host until the name is judged.
type inspector struct {
	gateway *Gateway
	judge   Judge
	program *bufio.Reader
	// unbuffered is what program reads from.
	unbuffered io.Reader
	server     io.Writer
	// to is where the bytes end up. Inside a proxy's tunnel, that is the tunnel's far end.
	to destination
	// toProxy is set while the bytes are addressed to a proxy, which must be told nothing unchecked.
	toProxy bool
	// tunnelled is set once a proxy has been asked for a tunnel.
	tunnelled bool
}

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, longestMessage) }}

func (g *Gateway) newInspector(judge Judge, program io.Reader) *inspector {
	reader, _ := readers.Get().(*bufio.Reader)
	reader.Reset(program)
	return &inspector{gateway: g, judge: judge, program: reader, unbuffered: program}
}

func (i *inspector) release() {
	i.program.Reset(nil)
	readers.Put(i.program)
}

// inspect passes on all that the program sends, or stops at what is refused.
func (i *inspector) inspect() error {
	for {
		if err := i.inspectProtocol(); !errors.Is(err, errSwitched) {
			return err
		}
	}
}

// inspectProtocol tells the protocol by its first bytes, however late they come.
func (i *inspector) inspectProtocol() error {
	if i.toProxy {
		return i.inspectForProxy()
	}
	for lines := 0; lines < linesWatched; {
		if isTLS, err := i.atTLS(); err != nil {
			return err
		} else if isTLS {
			return i.inspectTLS()
		}
		line, sent, err := i.peekLine()
		switch {
		case err != nil:
			return err
		case line == nil:
			return i.passRest()
		case isRequestLine(line):
			return i.inspectHTTP(sent)
		case len(bytes.TrimSpace(line)) > 0: // HTTP servers skip any number of empty lines.
			lines++
		}
		if err := i.pass(int64(len(line)), sent); err != nil {
			return err
		}
	}
	return i.passRest()
}

func (i *inspector) inspectForProxy() error {
	first, err := i.program.Peek(1)
	switch {
	case err != nil:
		return err
	case first[0] == socks4 || first[0] == socks5:
		return i.inspectSOCKS()
	case !isTokenByte(first[0]):
		return fault("only plain HTTP and SOCKS can be checked on the way to a proxy")
	}
	return i.inspectHTTP(0)
}

// peekLine returns the next line without consuming it, or nil if no HTTP server would take the
// bytes for a request.
//
// A protocol without lines may be waiting for a reply, so the start of a line is sent ahead
// while its end is awaited, and sent counts those bytes. No server acts on half a request line.
func (i *inspector) peekLine() (line []byte, sent int, err error) {
	for {
		data, _ := i.program.Peek(i.program.Buffered())
		isText, hasSpace := startsWithWord(data)
		if end := bytes.IndexByte(data[sent:], '\n'); isText && end >= 0 {
			return data[:sent+end+1], sent, nil
		}
		if isText && hasSpace && len(data) == longestMessage {
			return nil, 0, fault("the first line is too long to check")
		}
		if !isText || len(data) == longestMessage {
			_, err := i.program.Discard(sent)
			return nil, 0, err
		}
		if _, err := i.server.Write(data[sent:]); err != nil {
			return nil, 0, err
		}
		sent = len(data)
		if _, err := i.program.Peek(sent + 1); err != nil {
			return nil, 0, err
		}
	}
}

// startsWithWord reports whether the first word of a line, as far as it goes, could be an HTTP
// method, and whether white space was seen.
func startsWithWord(data []byte) (isText, hasSpace bool) {
	inWord := false
	for _, c := range data {
		switch {
		case isTokenByte(c):
			inWord = true
		case c != ' ' && (c < '\t' || c > '\r'):
			return false, hasSpace
		case inWord || c == '\n':
			return true, true
		default:
			hasSpace = true
		}
	}
	return true, hasSpace
}

// pass forwards the next count bytes, of which the first were already sent.
func (i *inspector) pass(count int64, sent int) error {
	if _, err := i.program.Discard(sent); err != nil {
		return err
	}
	for count -= int64(sent); count > 0; {
		if count > longestMessage && i.program.Buffered() == 0 {
			_, err := io.CopyN(i.server, i.unbuffered, count) // The kernel splices this.
			return err
		}
		if _, err := i.program.Peek(1); err != nil {
			return err
		}
		data, _ := i.program.Peek(int(min(count, int64(i.program.Buffered()))))
		if _, err := i.server.Write(data); err != nil {
			return err
		}
		_, _ = i.program.Discard(len(data)) // They are in the buffer.
		count -= int64(len(data))
	}
	return nil
}

// passRest forwards all else unread, which lets the kernel splice it.
func (i *inspector) passRest() error {
	_, err := i.program.WriteTo(i.server)
	return err
}

// checkName judges a host that the program names to the server that it has reached.
func (i *inspector) checkName(named destination) error {
	switch {
	case named.name == "" && named.address == i.to.address, named.name != "" && i.isOwnName(named.name):
		return nil
	case named.name != "":
		named.address = i.to.address
	}
	named.port = i.to.port
	if err := i.checkOnward(&named); err != nil {
		return err
	}
	if named.address == i.to.address {
		i.to = named // The next request for it need not be judged and logged again.
	}
	return nil
}

// isOwnName also knows the short name that a search domain completed.
func (i *inspector) isOwnName(name string) bool {
	domain, isShort := strings.CutPrefix(i.to.name, name+".")
	return name == i.to.name || isShort && slices.Contains(i.gateway.searchDomains(), domain)
}

// checkOnward judges a place to which the server is asked to go on.
func (i *inspector) checkOnward(to *destination) error {
	if to.name == "" && hosts.IsLocal(to.address) {
		// It is the server's loopback and not the program's, so the list must decide, as it does for a name.
		to.name = to.address.String()
	} else if to.name == "" {
		*to = i.gateway.withName(i.judge, *to)
	}
	if !decide(i.judge, to.request()) {
		return errDenied
	}
	return nil
}
