package probe

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// An Operand is what a probe's target, or its "to", stands for.
type Operand uint8

// The operands.
const (
	None Operand = iota
	Path
	SecondPath
	Mode
	Program
	Command
	Address
	SocketPath
	SocketType
	Process
	ServiceName
	SysctlName
	Promises
)

// A Syntax says how an operand is written.
type Syntax struct {
	// Text describes it in the manual.
	Text string
	// Example is set if the operand may not be empty.
	Example string
	// Choices are words that an editor may offer.
	Choices []string
}

var syntaxes = [...]Syntax{
	None:        {Text: "None"},
	Path:        {Text: "A path", Example: "${WORK}/file"},
	SecondPath:  {Text: "a second path", Example: "${WORK}/other"},
	Mode:        {Text: "an octal mode"},
	Program:     {Text: "A program's absolute path", Example: "/usr/bin/true"},
	Command:     {Text: "A string for `sh -c`, or a list of a program and its arguments", Example: "make test"},
	Address:     {Text: "`HOST:PORT`, or a listener such as `${web}`", Example: "127.0.0.1:8080"},
	SocketPath:  {Text: "A socket's path", Example: "${WORK}/file"},
	ServiceName: {Text: "A service's name", Example: "com.apple.logd"},
	SysctlName:  {Text: "A name, such as `kern.ostype`, or `kernel.ostype` on Linux", Example: "kern.ostype"},
	Promises:    {Text: "Promises, or `\"\"` for none"},
	SocketType: {
		Text:    "`tcp` (the default), `udp`, `tcp6`, `udp6` or `unix`",
		Choices: []string{"tcp", "udp", "tcp6", "udp6", "unix"},
	},
	Process: {
		Text:    "`self` (the default), `child`, `outside` (a process outside the sandbox) or a pid",
		Choices: []string{"self", "child", "outside"},
	},
}

// Syntax says how the operand is written.
func (o Operand) Syntax() *Syntax { return &syntaxes[o] }

// Validate refuses a malformed target or "to". Their variables must have been substituted.
func (p *Probe) Validate(target, to string) error {
	return cmp.Or(p.Target.validate(target), p.To.validate(to))
}

func (o Operand) validate(text string) (err error) {
	const longestService = 127
	switch {
	case o == Address:
		_, err = ParseAddress(text)
	case o == SocketType:
		_, err = ParseSocket(text)
	case o == Mode && text != "":
		_, err = ParseMode(text)
	case o == SecondPath && text == "":
		err = errors.New(`the new name is missing: give it as "to"`)
	case o == Program && !path.IsAbs(text):
		err = fmt.Errorf(`%q is no absolute path, and PATH is not searched: write one such as /bin/sh, with its arguments in "args"`, text)
	case o == Process && text != "" && !slices.Contains(o.Syntax().Choices, text):
		if pid, notNumber := strconv.ParseInt(text, 10, 32); notNumber != nil || pid <= 0 {
			err = fmt.Errorf("unknown process %q: use self, child, outside or a pid", text)
		}
	case o == ServiceName:
		if text == "" || len(text) > longestService || strings.Contains(text, "\x00") {
			err = fmt.Errorf("a service's name has 1 to %d bytes, and none is NUL", longestService)
		}
	case o == SysctlName:
		if strings.Contains(text, "/") || slices.Contains(strings.Split(text, "."), "") {
			err = fmt.Errorf("%q is no dotted name such as kernel.ostype or kern.ostype", text)
		}
	}
	return err
}

// ParseMode reads a [Mode] that is not empty.
func ParseMode(text string) (uint32, error) {
	mode, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return 0, fmt.Errorf(`"to" is %q: give an octal mode such as "0600", or leave it out to keep the mode`, text)
	}
	return uint32(mode), nil
}

// ParseAddress reads an [Address]. It looks no name up: that would be many attempts, not one.
func ParseAddress(text string) (netip.AddrPort, error) {
	numeric := text
	if port, found := strings.CutPrefix(text, "localhost:"); found {
		numeric = "127.0.0.1:" + port
	}
	address, err := netip.ParseAddrPort(numeric)
	if err != nil || address.Addr().Zone() != "" {
		return netip.AddrPort{}, fmt.Errorf("%q is no numeric address and port, and names are not looked up: "+
			"write 127.0.0.1:80, [::1]:80, localhost:80 or a listener's ${name}", text)
	}
	return address, nil
}

// ParseNamed reads a host's name and a port, for a probe with [Probe.TakesName]. The name is normalized.
func ParseNamed(text string) (name string, port uint16, isNamed bool) {
	pattern, err := hosts.Parse(text)
	if err != nil || pattern.Wildcard || pattern.Name == "" || pattern.Name == "localhost" || pattern.Port == 0 {
		return "", 0, false
	}
	return pattern.Name, pattern.Port, true
}

// Resolver is where a worker sends the query for a fixture's name, for the sandbox to answer.
func Resolver() netip.AddrPort { return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 53) }

// ParseSocket reads a [SocketType].
func ParseSocket(name string) (*policy.Socket, error) {
	switch name {
	case "", "tcp", "inet":
		return &policy.Socket{Domain: "AF_INET", Type: "SOCK_STREAM"}, nil
	case "udp":
		return &policy.Socket{Domain: "AF_INET", Type: "SOCK_DGRAM"}, nil
	case "tcp6", "inet6":
		return &policy.Socket{Domain: "AF_INET6", Type: "SOCK_STREAM"}, nil
	case "udp6":
		return &policy.Socket{Domain: "AF_INET6", Type: "SOCK_DGRAM"}, nil
	case "unix":
		return &policy.Socket{Domain: "AF_UNIX", Type: "SOCK_STREAM"}, nil
	}
	return nil, fmt.Errorf("unknown socket %q: use tcp, udp, tcp6, udp6 or unix", name)
}
