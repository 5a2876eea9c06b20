package policy

import (
	"bytes"
	"net/netip"
	"strconv"
	"strings"
)

// How kernels read a script: only its head, and through so many interpreters.
const (
	ScriptHead      = 256
	MaxInterpreters = 5
)

// InterpreterOf returns the program that a script's #! line names, or "".
func InterpreterOf(head []byte) string {
	line, isScript := bytes.CutPrefix(head, []byte("#!"))
	if !isScript {
		return ""
	}
	line = bytes.TrimLeft(line, " \t")
	if end := bytes.IndexAny(line, " \t\n\x00"); end >= 0 {
		line = line[:end]
	}
	return string(line)
}

// SysctlAt returns the variable that a file under Linux's /proc/sys stands for.
func SysctlAt(path string, vnode Vnode) (Subject, bool) {
	name, ok := strings.CutPrefix(path, "/proc/sys/")
	if !ok || vnode == Directory {
		return Subject{}, false
	}
	return Subject{NameKind: "sysctl-name", Name: strings.ReplaceAll(name, "/", ".")}, true
}

// Destination returns where a connection really goes: the unspecified address
// reaches this machine, so a rule on localhost must see it.
func Destination(address netip.AddrPort) netip.AddrPort {
	switch address.Addr() {
	case netip.IPv4Unspecified():
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	case netip.IPv6Unspecified():
		return netip.AddrPortFrom(netip.IPv6Loopback(), address.Port())
	}
	return address
}

// Describe returns a subject as the filter kind and value that [ParseSubject] reads.
func (s *Subject) Describe() (kind, value string) {
	switch {
	case s.Path != "":
		return "path", s.Path
	case s.NameKind != "":
		return strings.ReplaceAll(s.NameKind, "-", "_"), s.Name
	case s.Process&Self != 0:
		return "target", "self"
	case s.Process&Outside != 0:
		return "target", "outside"
	case s.Process != 0:
		return "target", "child"
	case s.Socket == nil:
		return "none", ""
	case s.Socket.Host != "":
		return "remote_" + s.Socket.transport(), s.Socket.Host + ":" + strconv.Itoa(int(s.Socket.Remote.Port()))
	}
	if address, remote := s.Socket.address(); remote {
		return "remote_" + s.Socket.transport(), address.String()
	} else if address.IsValid() {
		return "local_" + s.Socket.transport(), address.String()
	}
	return "none", s.Socket.Domain + " " + s.Socket.Type + " " + strconv.Itoa(s.Socket.Protocol)
}
