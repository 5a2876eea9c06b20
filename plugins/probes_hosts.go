package plugins

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/probe"
)

// lookupTimeout bounds the wait for an answer that the runner itself gives.
const lookupTimeout = 10 * time.Second

// validate refuses a malformed attempt, and a name that could only be found by a real resolver.
func (c *Call) validate(entry *probe.Probe) error {
	name, _, isNamed := probe.ParseNamed(c.Target)
	if !isNamed || !entry.TakesName {
		return entry.Validate(c.Target, c.To)
	}
	if _, isFixture := c.hosts[name]; !isFixture {
		return fmt.Errorf("%q is not in fixtures.hosts, and other names are not looked up: "+
			"add it there, or write 127.0.0.1:80, [::1]:80, localhost:80 or a listener's ${name}", name)
	}
	return nil
}

// connectTCP is tcp_connect. For a fixture's name the worker asks as a program would, and the
// control goes straight to the listener, since only the sandbox knows the name.
func connectTCP(c *Call) error {
	name, port, isNamed := probe.ParseNamed(c.Target)
	switch {
	case !isNamed:
		return onInet(unix.SOCK_STREAM, connect)(c)
	case c.worker == nil:
		return atAddress(c.hosts[name], unix.SOCK_STREAM, connect)
	}
	address, err := lookUp(name)
	if err != nil {
		return fmt.Errorf("look up %s: %w", name, err)
	}
	return atAddress(netip.AddrPortFrom(address, port), unix.SOCK_STREAM, connect)
}

// lookUp sends one query from the confined thread, which Go's resolver would not do. A back end
// that declares [Description.Hosts] answers it in place of whatever is at that address.
func lookUp(name string) (address netip.Addr, err error) {
	asked, err := dnsmessage.NewName(name + ".")
	if err != nil {
		return address, err
	}
	query, err := (&dnsmessage.Message{
		Header:    dnsmessage.Header{RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: asked, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	}).Pack()
	if err != nil {
		return address, err
	}
	var reply dnsmessage.Message
	err = atAddress(probe.Resolver(), unix.SOCK_DGRAM, func(fd int, resolver unix.Sockaddr) error {
		if err := unix.Connect(fd, resolver); err != nil {
			return err
		}
		if _, err := unix.Write(fd, query); err != nil {
			return err
		}
		if err := await(fd, unix.POLLIN, lookupTimeout); err != nil {
			return err
		}
		const longestReply = 512
		datagram := make([]byte, longestReply)
		n, err := unix.Read(fd, datagram)
		if err != nil {
			return err
		}
		return reply.Unpack(datagram[:n])
	})
	if err != nil {
		return address, err
	}
	for _, answer := range reply.Answers {
		if record, ok := answer.Body.(*dnsmessage.AResource); ok {
			return netip.AddrFrom4(record.A), nil
		}
	}
	// It has no errno, so only the sandbox's log can show that this was a denial.
	return address, errors.New("the answer has no address")
}
