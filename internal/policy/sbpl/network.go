package sbpl

import (
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// endpoint is local and remote.
func (c *compiler) endpoint(call scheme.Call) scheme.Value {
	remote := call.Name == "remote" || call.Name == "to"
	protocol, known := c.constant(call, 0, protocols)
	if !known {
		return c.opaqueFilter(call)
	}
	if strings.HasPrefix(protocol, "unix") {
		return c.unixSocket(call, remote)
	}
	address := policy.Address{Remote: remote, Protocol: strings.TrimRight(protocol, "46"), Port: -1}
	address.Family, _ = strconv.Atoi(protocol[len(address.Protocol):])
	if len(call.Args) == 1 {
		return c.leaf(address)
	}
	parts := make([]*filter, len(call.Args)-1)
	for i := range parts {
		parts[i] = c.leaf(c.parseAddress(address, call.Text(i+1)))
	}
	return c.anyOf(parts)
}

func (c *compiler) parseAddress(address policy.Address, text string) policy.Address {
	if len(c.missing) > 0 {
		// The text may hold a placeholder, and the profile is refused already.
		return address
	}
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 {
		c.in.Fail("port missing in network address", `write it as "*:443" or "localhost:*"`)
	}
	host, port := text[:colon], text[colon+1:]
	if host != "*" && host != "localhost" {
		c.in.Fail("host must be * or localhost in network address", "a filter cannot name any other host: list it with allow-host, or allow a proxy's port on localhost")
	}
	address.Localhost = host == "localhost"
	if port != "*" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			c.in.Fail("invalid port in network address", "a port is one number up to 65535, or *; write one filter for each port of a range")
		}
		address.Port = int(number)
	}
	return address
}

func (c *compiler) unixSocket(call scheme.Call, remote bool) *filter {
	if len(call.Args) == 1 {
		return c.leaf(policy.UnixSocket{Remote: remote})
	}
	var paths *filter
	if _, ok := call.Args[1].(*scheme.String); ok {
		// The oldest form gives regexes as bare strings.
		call.Args = call.Args[1:]
		paths = c.filterArgument(call, regexFilter(policy.PathKey)(c, call))
	} else {
		paths = c.anyOf(c.filterArguments(call, call.Args[1:]))
	}
	return c.wrap(policy.UnixSocket{Remote: remote, Path: c.settled(paths)}, paths)
}

func socketDomain(name string) policy.Filter {
	if name == "AF_LOCAL" {
		name = "AF_UNIX"
	}
	return policy.SocketIs{Domain: name, Protocol: -1}
}

func socketType(name string) policy.Filter { return policy.SocketIs{Type: name, Protocol: -1} }

func (c *compiler) socketProtocol(call scheme.Call, i int) *filter {
	if number, ok := call.Args[i].(int64); ok && number >= 0 {
		return c.leaf(policy.SocketIs{Protocol: int(number)})
	}
	if name, known := c.constant(call, i, socketProtocols); known {
		return c.leaf(policy.SocketIs{Protocol: socketProtocols.number(name)})
	}
	return c.opaque(call)
}
