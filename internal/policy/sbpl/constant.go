package sbpl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// A constant is a name that stands for itself. It is never turned into a
// number, because the numbers differ between systems.
type constant string

func (k constant) String() string { return string(k) }

// A constantSet is the constants that one filter or modifier takes.
type constantSet struct {
	what string
	// names is indexed by macOS's number for each, if numbered is set.
	names    []string
	numbered bool
}

var (
	// vnodeTypes is in the order of [policy.Vnode].
	vnodeTypes = &constantSet{what: "file type", names: []string{
		"REGULAR-FILE", "DIRECTORY", "SYMLINK", "BLOCK-DEVICE", "CHARACTER-DEVICE", "SOCKET", "FIFO", "TTY",
	}}
	targets   = &constantSet{what: "target", names: []string{"self", "same-sandbox", "children", "pgrp", "others"}}
	protocols = &constantSet{what: "protocol", names: []string{
		"ip", "ip4", "ip6", "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6", "unix-socket", "unix",
	}}
	socketDomains = &constantSet{what: "socket domain", numbered: true, names: []string{
		0: "AF_UNSPEC", 1: "AF_UNIX", 2: "AF_INET", 16: "AF_APPLETALK", 17: "AF_ROUTE", 18: "AF_LINK", 27: "AF_NDRV",
		29: "AF_KEY", 30: "AF_INET6", 32: "AF_SYSTEM", 33: "AF_NETBIOS", 34: "AF_PPP", 39: "AF_MULTIPATH", 40: "AF_VSOCK",
		// Past the numbers of macOS.
		256: "AF_LOCAL",
	}}
	socketTypes = &constantSet{what: "socket type", numbered: true, names: []string{
		1: "SOCK_STREAM", "SOCK_DGRAM", "SOCK_RAW", "SOCK_RDM", "SOCK_SEQPACKET",
	}}
	socketProtocols = &constantSet{what: "socket protocol", numbered: true, names: []string{
		1: "SYSPROTO_EVENT", 2: "SYSPROTO_CONTROL", 6: "IPPROTO_TCP", 17: "IPPROTO_UDP", 58: "IPPROTO_ICMPV6",
	}}
	signals = &constantSet{what: "signal", numbered: true, names: []string{
		1: "SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGEMT", "SIGFPE", "SIGKILL", "SIGBUS",
		"SIGSEGV", "SIGSYS", "SIGPIPE", "SIGALRM", "SIGTERM", "SIGURG", "SIGSTOP", "SIGTSTP", "SIGCONT", "SIGCHLD",
		"SIGTTIN", "SIGTTOU", "SIGIO", "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF", "SIGWINCH", "SIGINFO", "SIGUSR1",
		"SIGUSR2",
	}}
	errnos = &constantSet{what: "errno", numbered: true, names: []string{
		1: "EPERM", "ENOENT", "ESRCH", "EINTR", "EIO", "ENXIO", "E2BIG", "ENOEXEC", "EBADF", "ECHILD",
		"EDEADLK", "ENOMEM", "EACCES", "EFAULT", "ENOTBLK", "EBUSY", "EEXIST", "EXDEV", "ENODEV", "ENOTDIR",
		"EISDIR", "EINVAL", "ENFILE", "EMFILE", "ENOTTY", "ETXTBSY", "EFBIG", "ENOSPC", "ESPIPE", "EROFS",
		"EMLINK", "EPIPE", "EDOM", "ERANGE", "EAGAIN", "EINPROGRESS", "EALREADY", "ENOTSOCK", "EDESTADDRREQ", "EMSGSIZE",
		"EPROTOTYPE", "ENOPROTOOPT", "EPROTONOSUPPORT", "ESOCKTNOSUPPORT", "ENOTSUP", "EPFNOSUPPORT", "EAFNOSUPPORT",
		"EADDRINUSE", "EADDRNOTAVAIL", "ENETDOWN", "ENETUNREACH", "ENETRESET", "ECONNABORTED", "ECONNRESET", "ENOBUFS",
		"EISCONN", "ENOTCONN", "ESHUTDOWN", "ETOOMANYREFS", "ETIMEDOUT", "ECONNREFUSED", "ELOOP", "ENAMETOOLONG",
		"EHOSTDOWN", "EHOSTUNREACH", "ENOTEMPTY", 69: "EDQUOT", 78: "ENOSYS", 93: "ENOATTR", 102: "EOPNOTSUPP",
	}}
)

func (s *constantSet) number(name string) int { return slices.Index(s.names, name) }

func findConstant(name string) (constant, bool) {
	for _, set := range [...]*constantSet{vnodeTypes, targets, protocols, socketDomains, socketTypes, socketProtocols, signals, errnos} {
		if name != "" && slices.Contains(set.names, name) {
			return constant(name), true
		}
	}
	// No verdict turns on which system call or trap is named.
	return constant(name), strings.HasPrefix(name, "SYS_") || strings.HasPrefix(name, "MSC_")
}

// constant returns argument i, a member of set. It warns of one that it does not know.
func (c *compiler) constant(call scheme.Call, i int, set *constantSet) (name string, known bool) {
	at := c.in.Site()
	value := call.Args[i]
	if symbol, ok := value.(*scheme.Symbol); ok {
		value = constant(symbol.Name)
	}
	switch arg := value.(type) {
	case constant:
		if !slices.Contains(set.names, string(arg)) {
			call.Expected("a constant for the "+set.what, arg)
		}
		return string(arg), true
	case *unknown:
		arg.accepted = true
		name, at = arg.name, arg.at
	case int64:
		inRange := 0 <= arg && arg < int64(min(len(set.names), 256))
		if set.numbered && inRange && set.names[arg] != "" {
			return set.names[arg], true
		}
		name = strconv.FormatInt(arg, 10)
	default:
		call.Expected("a constant for the "+set.what, arg)
	}
	c.warn(at, UnknownConstant, func() (string, string) {
		return "unknown " + set.what + " " + name, suggest(name, set.names, "a newer macOS may have it")
	})
	return name, false
}
