package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"net/netip"
	"strconv"
	"strings"
)

const (
	errBadHead  = fault("the HTTP request is malformed, or servers could read it in different ways")
	errLongHead = fault("the HTTP request's head is too long to check")
)

// A head is an HTTP/1 request up to its body. It is read strictly: if the gateway and a server
// could disagree on where a request ends, a second request could hide in the first.
//
// net/http would accept more, cannot give back the bytes as they were sent, and slows every start.
type head struct {
	raw                     []byte
	method, target, version string
	fields                  []field
	// bodySize is -1 for a body in chunks.
	bodySize int64
}

// A field is one header line. Its name is in lower case, and line is as it was sent.
type field struct{ name, value, line string }

func isTokenByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("!#$%&'*+-.^_`|~", c) >= 0
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || !isTokenByte(byte(r)) })
}

// isRequestLine reports whether the most lenient server could take a line for an HTTP request.
// HTTP/0.9 has no version, but can still name a host.
func isRequestLine(line []byte) bool {
	words := bytes.Fields(bytes.ToUpper(line))
	if len(words) < 2 {
		return false
	}
	rest := bytes.Join(words[1:], nil)
	return bytes.Contains(rest, []byte("HTTP/")) || string(words[0]) == "GET" && bytes.Contains(rest, []byte("://"))
}

// readLine appends a line to raw, and returns it without its end.
func readLine(r *bufio.Reader, raw *[]byte) (string, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) || len(*raw)+len(line) > longestMessage {
		return "", errLongHead
	} else if err != nil {
		return "", err
	}
	*raw = append(*raw, line...)
	text := strings.TrimSuffix(string(line[:len(line)-1]), "\r")
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' }) {
		return "", errBadHead
	}
	return text, nil
}

func readHead(r *bufio.Reader) (*head, error) {
	h := &head{}
	var line string
	var err error
	for line == "" {
		if line, err = readLine(r, &h.raw); err != nil {
			return nil, err
		}
	}
	words := strings.Split(line, " ")
	if len(words) != 3 || !isToken(words[0]) || words[1] == "" || strings.Contains(line, "\t") {
		return nil, errBadHead
	}
	h.method, h.target, h.version = words[0], words[1], words[2]
	if h.version != "HTTP/1.1" && h.version != "HTTP/1.0" && line != http2Line {
		return nil, errBadHead
	}
	if h.fields, err = readFields(r, &h.raw); err != nil {
		return nil, err
	}
	if returns := bytes.Count(h.raw, []byte("\r")); returns != 0 && returns != bytes.Count(h.raw, []byte("\n")) {
		return nil, errBadHead
	}
	return h, h.findBodySize()
}

// readFields reads header lines, and the empty line after them.
func readFields(r *bufio.Reader, raw *[]byte) (fields []field, err error) {
	for {
		line, err := readLine(r, raw)
		if err != nil || line == "" {
			return fields, err
		}
		name, value, found := strings.Cut(line, ":")
		if !found || !isToken(name) {
			return nil, errBadHead
		}
		fields = append(fields, field{strings.ToLower(name), strings.Trim(value, " \t"), line})
	}
}

func (h *head) values(name string) (values []string) {
	for _, f := range h.fields {
		if f.name == name {
			values = append(values, f.value)
		}
	}
	return values
}

func (h *head) findBodySize() error {
	sizes, encodings := h.values("content-length"), h.values("transfer-encoding")
	switch {
	case len(sizes)+len(encodings) > 1:
		return errBadHead
	case len(encodings) == 1:
		if strings.ToLower(encodings[0]) != "chunked" || len(encodings[0]) != len("chunked") || h.version != "HTTP/1.1" {
			return errBadHead
		}
		h.bodySize = -1
	case len(sizes) == 1:
		size, err := strconv.ParseUint(sizes[0], 10, 63)
		if err != nil || size > 0 && h.isConnect() {
			return errBadHead
		}
		h.bodySize = int64(size)
	}
	if h.bodySize < 0 && h.isConnect() {
		return errBadHead
	}
	return nil
}

func (h *head) isConnect() bool { return strings.EqualFold(h.method, "CONNECT") }

// mayChangeProtocol reports whether what follows the request need not be HTTP.
func (h *head) mayChangeProtocol() bool { return h.isConnect() || h.values("upgrade") != nil }

// hasPathAlone reports whether the request's target names no host.
func (h *head) hasPathAlone() bool { return !h.isConnect() && (h.target == "*" || h.target[0] == '/') }

// destination reads a target that names a host, and also returns its path.
func (h *head) destination() (to destination, path string, err error) {
	if h.isConnect() {
		to, err = parseAuthority(h.target, 0)
		return to, "", err
	}
	scheme, authority, found := strings.Cut(h.target, "://")
	if !found || portOf(scheme) == 0 {
		return to, "", errBadHead
	}
	// Only a slash ends the host, as some proxies would read http://a?@b/ as a request for b.
	authority, path, _ = strings.Cut(authority, "/")
	to, err = parseAuthority(authority, portOf(scheme))
	return to, "/" + path, err
}

// portOf is 0 for a scheme that is not known.
func portOf(scheme string) uint16 {
	switch strings.ToLower(scheme) {
	case "http", "ws":
		return 80
	case "https", "wss":
		return 443
	}
	return 0
}

// parseAuthority reads a host with an optional port. It refuses a user's name before the host,
// since parsers disagree on where that ends.
func parseAuthority(host string, port uint16) (destination, error) {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		number, err := strconv.ParseUint(host[colon+1:], 10, 16)
		if err != nil {
			return destination{}, errBadHead
		}
		host, port = host[:colon], uint16(number)
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
		if address, err := netip.ParseAddr(host); err != nil || !address.Is6() || address.Zone() != "" {
			return destination{}, errBadHead
		}
	} else if strings.Contains(host, ":") {
		return destination{}, errBadHead
	}
	if port == 0 {
		return destination{}, errBadHead
	}
	return parseHost(host, port)
}
