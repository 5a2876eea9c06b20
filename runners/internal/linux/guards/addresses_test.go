//go:build linux

package guards

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

func init() {
	children["addresses"] = useAddresses
	children["backstops"] = useAddressesUnderRuleset
}

// useAddresses takes steps such as "connect udp 53", each on a new socket. A port
// is on the loopback address.
func useAddresses(steps []string) {
	for _, step := range steps {
		words := strings.Fields(step)
		say(step, useAddress(words[0], words[1], words[2]))
	}
}

func newSocket(kind, place string) (int, unix.Sockaddr, error) {
	args := map[string][3]int{
		"tcp": {unix.AF_INET, unix.SOCK_STREAM}, "udp": {unix.AF_INET, unix.SOCK_DGRAM},
		"ping": {unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_ICMP}, "lite": {unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_UDPLITE},
		"stream": {unix.AF_UNIX, unix.SOCK_STREAM}, "datagram": {unix.AF_UNIX, unix.SOCK_DGRAM},
	}[kind]
	fd, err := unix.Socket(args[0], args[1]|unix.SOCK_CLOEXEC, args[2])
	if args[0] == unix.AF_UNIX {
		return fd, &unix.SockaddrUnix{Name: place}, err
	}
	return fd, &unix.SockaddrInet4{Addr: loopback, Port: number(place)}, err
}

func useAddress(verb, kind, place string) error {
	fd, address, err := newSocket(kind, place)
	if err != nil {
		return err
	}
	switch verb {
	case "connect":
		if err := unix.Connect(fd, address); err != nil {
			return err
		}
		return second(unix.Write(fd, []byte("x")))
	case "send":
		return unix.Sendmsg(fd, []byte("x"), nil, address, 0)
	case "bind":
		check(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
		return unix.Bind(fd, address)
	case "serve":
		if err := unix.Bind(fd, address); err != nil {
			return err
		}
		return unix.Listen(fd, 1)
	}
	return nil
}

// serve binds a socket outside the sandbox, and returns its port or name.
func (f fixture) serve(kind, place string) string {
	fd, address, err := newSocket(kind, place)
	check(err)
	f.Cleanup(func() { unix.Close(fd) })
	check(unix.Bind(fd, address))
	check(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	if kind == "tcp" || kind == "stream" {
		check(unix.Listen(fd, 16))
	}
	if bound, ok := must(unix.Getsockname(fd)).(*unix.SockaddrInet4); ok {
		return strconv.Itoa(bound.Port)
	}
	return place
}

func stepsOf(want outcomes) (steps []string) {
	for step := range want {
		steps = append(steps, step)
	}
	return steps
}

// expectSince runs the steps in kernel mode. A kernel before the ABI refuses the socket.
func (f fixture) expectSince(abi landlock.ABI, want outcomes) {
	f.Helper()
	if must(landlock.Version()) < abi {
		for step := range want {
			want[step] = "EPERM"
		}
	}
	f.expect(kernel, child("addresses", stepsOf(want)...), want)
}

func TestKernelModeChecksUDPPorts(t *testing.T) {
	f := newFixture(t)
	open, closed := f.serve("udp", "0"), f.serve("udp", "0")
	for _, rules := range []string{
		`(deny network*)(allow network-outbound (remote udp "*:` + open + `"))`,
		`(deny network-outbound (remote udp "*:` + closed + `"))`,
		`(deny network-outbound (remote udp "localhost:` + closed + `"))`,
	} {
		newFixture(t, rules).expectSince(10, outcomes{
			"connect udp " + open: "ok", "send udp " + open: "ok", "connect udp " + closed: "EACCES", "send udp " + closed: "EACCES",
			"make ping 0": "EPERM", "make lite 0": "EPERM",
		})
	}
	newFixture(t, "(deny network-outbound)").expectSince(10, outcomes{
		"bind udp 0": "ok", "connect udp " + open: "EPERM", "send udp " + open: "EACCES",
	})
	newFixture(t, `(deny network-bind (local udp "*:`+closed+`"))`).expectSince(10, outcomes{
		"bind udp " + open: "ok", "bind udp " + closed: "EACCES", "send udp " + closed: "ok",
	})
	newFixture(t, `(deny network-bind)(allow network-bind (local udp "*:`+open+`"))`).expectSince(10, outcomes{
		"bind udp " + open: "ok", "bind udp 0": "EACCES", "send udp " + open: "EACCES",
	})
}

func TestKernelModeChecksSocketPaths(t *testing.T) {
	f := newFixture(t)
	allowed, denied := f.serve("stream", f.path("yes/stream")), f.serve("stream", f.path("not/stream"))
	abstract := f.serve("stream", "@"+f.dir)
	writable := fmt.Sprintf("(version 1)(allow default)(deny file-write*)(allow file-write* (subpath %q))", f.path("own"))

	for _, filter := range []string{fmt.Sprintf("(literal %q)", allowed), fmt.Sprintf("(subpath %q)", f.path("yes"))} {
		f.profile = writable + "(deny network*)(allow network-outbound " + filter + ")"
		f.expectSince(9, outcomes{
			"connect stream " + allowed: "ok", "connect stream " + denied: "EACCES", "connect stream " + abstract: "EPERM",
			"make datagram -": "EPERM",
		})
	}

	f.profile = writable + fmt.Sprintf("(deny network-outbound (subpath %q))", f.path("not"))
	f.expectSince(9, outcomes{
		"connect stream " + allowed: "ok", "connect stream " + denied: "EACCES", "connect stream " + abstract: "ok",
		"send datagram " + f.serve("datagram", f.path("yes/datagram")): "ok",
		"send datagram " + f.serve("datagram", f.path("not/datagram")): "EACCES",
		"serve stream own/new": "ok", "serve stream not/new": "EACCES",
	})

	f.profile = writable + fmt.Sprintf("(deny network-inbound)(deny network-outbound (literal %q))", abstract)
	f.expectSince(6, outcomes{"connect stream " + allowed: "ok", "connect stream " + abstract: "EPERM"})
}

// Landlock lets a sandbox reach any socket of its own, so it must not be able to
// serve under a name that it may not connect to.
func TestKernelModeDeniesTheSandboxsOwnSockets(t *testing.T) {
	f := newFixture(t)
	base := f.profile
	for i, rules := range []string{"", "(deny network-inbound)"} {
		for _, name := range []string{f.path("own/" + strconv.Itoa(i)), "@" + f.dir} {
			f.profile = base + rules + fmt.Sprintf("(deny network-outbound (prefix %q))", name)
			steps := []string{"serve stream " + name, "connect stream " + name, "bind datagram " + name + "d", "send datagram " + name + "d"}
			said := f.expect(kernel, child("addresses", steps...), outcomes{steps[3]: "EPERM"})
			if said[steps[1]] == "ok" {
				t.Errorf("%s: %v", f.profile, said)
			}
		}
	}
}

// useAddressesUnderRuleset applies exact mode's ruleset without its filter, as if
// the calls had slipped past the broker.
func useAddressesUnderRuleset(args []string) {
	profile := must(sbpl.Compile([]sbpl.Source{{Text: []byte(args[0])}}, sbpl.Options{OS: "linux"}))
	plan := must(linux.Prepare(&format.Policy{Model: profile.Policy}, linux.Options{}))
	ruleset := must(unix.Dup(int(plan.Ruleset.Fd())))
	must(linux.Apply(ruleset, new(seccomp.Filter).Assemble(calls.Newest), false))
	useAddresses(args[1:])
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0))
	say("pair", unix.Sendmsg(pair[0], []byte("x"), nil, nil, 0))
}

func TestLandlockHoldsAddressesBehindTheBroker(t *testing.T) {
	f := newFixture(t, `(deny network* (local ip "*:1") (remote ip "*:1"))`)
	udp := f.serve("udp", "0")
	brokered, alone := outcomes{}, outcomes{"pair": "ok"}
	for step, since := range map[string]landlock.ABI{
		"connect tcp " + f.serve("tcp", "0"): 4, "bind tcp 0": 4,
		"connect stream " + f.serve("stream", "@"+f.dir): 6, "connect datagram " + f.serve("datagram", "@"+f.dir): 6,
		"connect stream " + f.serve("stream", f.path("yes/stream")):       9,
		"connect datagram " + f.serve("datagram", f.path("yes/datagram")): 9,
		"connect udp " + udp: 10, "send udp " + udp: 10, "bind udp " + udp: 10,
	} {
		brokered[step], alone[step] = "ok", "EACCES"
		if must(landlock.Version()) < since {
			alone[step] = "ok"
		} else if strings.Contains(step, "@") {
			alone[step] = "EPERM"
		}
	}
	steps := stepsOf(brokered)
	f.expect(exact, child("addresses", steps...), brokered)
	f.expect(unconfined, child("backstops", append([]string{f.profile}, steps...)...), alone)

	// Where only binding is limited, the sandbox sends for itself, from a port that the kernel picks.
	newFixture(t, "(deny network-bind)").expect(exact, child("addresses", "send udp "+udp), outcomes{"send udp " + udp: "ok"})
}
