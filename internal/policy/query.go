package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// A Question is what "explain" and a sandbox_check step ask. An empty kind is guessed.
type Question struct{ Operation, Kind, Target string }

// The kinds of query that are not names.
const (
	kindNone   = "none"
	kindPath   = "path"
	kindTarget = "target"
)

var addressKinds = []string{"remote_tcp", "local_tcp", "remote_udp", "local_udp"}

// nameKinds are the common name filters, each with the start of the operations
// that it is the likeliest kind for. The first that fits is guessed.
var nameKinds = []struct{ kind, operations string }{
	{"global_name", "mach"},
	{"local_name", "mach"},
	{"xpc_service_name", "mach"},
	{"sysctl_name", "sysctl"},
	{"ipc_posix_name", "ipc-posix"},
	{"iokit_property", "iokit-get-properties"},
	{"iokit_property", "iokit-set-properties"},
	{"iokit_registry_entry_class", "iokit"},
	{"preference_domain", "user-preference"},
	{"preference_domain", "managed-preference"},
	{"nvram_variable", "nvram"},
	{"right_name", "authorization-right"},
	{"appleevent_destination", "appleevent"},
	{"notification_name", "darwin-notification"},
	{"notification_name", "distributed-notification"},
	{"kext_bundle_id", "system-kext"},
	{"info_type", "system-info"},
	{"mac_policy_name", "system-mac"},
}

// ParseSubject turns a query's filter kind and value into a Subject. An empty
// kind is guessed from the operation and the value. A path is taken as given:
// the caller resolves it.
func ParseSubject(op Operation, kind, value string) (subject Subject, kindUsed string, err error) {
	kind = strings.ReplaceAll(kind, "-", "_")
	if kind == "" {
		kind = guessKind(op, value)
	}
	switch {
	case kind == kindNone && value == "":
		subject.Bare = true
	case kind == kindNone:
		err = fmt.Errorf("filter kind none takes no value, but %q was given", value)
	case value == "":
		err = fmt.Errorf("filter kind %q needs a value; use kind none to ask about the operation alone", kind)
	case kind == kindPath:
		subject, err = pathSubject(op, value)
	case kind == kindTarget:
		subject.Process, err = ParseRelation(value)
	case slices.Contains(addressKinds, kind):
		subject.Socket, err = parseSocket(kind, value)
	case kind == "":
		err = fmt.Errorf("cannot tell what %q is to the operation %q; give a filter kind, such as path or global_name", value, op)
	default:
		subject, err = nameSubject(kind, value)
	}
	return subject, kind, err
}

func (op Operation) startsWith(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(op), prefix) })
}

func guessKind(op Operation, value string) string {
	if value == "" {
		return kindNone
	}
	for _, name := range nameKinds {
		if op.startsWith(name.operations) && !op.startsWith("mach-task") {
			return name.kind
		}
	}
	isAddress := strings.Contains(value, ":") || !strings.Contains(value, "/")
	switch {
	case value[0] == '/', op.startsWith("file", "process-exec"), op.startsWith("network") && !isAddress:
		return kindPath
	case op.startsWith("network-bind", "network-inbound"):
		return "local_tcp"
	case op.startsWith("network"):
		return "remote_tcp"
	case op.startsWith("signal", "process", "mach-task"):
		return kindTarget
	default:
		return ""
	}
}

func pathSubject(op Operation, path string) (Subject, error) {
	if strings.Contains(path, "\x00") {
		return Subject{}, fmt.Errorf("the path %q contains a NUL byte, which no path can", path)
	}
	if op.startsWith("network") {
		return Subject{Path: path, Vnode: SocketFile, Socket: &Socket{Domain: unixDomain, Type: streamType}}, nil
	}
	return Subject{Path: path}, nil
}

// nameSubject takes any kind, as newer systems have more name filters, unless it
// looks like a slip: a misspelt kind would match no rule and so mislead.
func nameSubject(kind, name string) (Subject, error) {
	known := slices.Concat([]string{kindNone, kindPath, kindTarget}, addressKinds)
	for _, entry := range nameKinds {
		known = append(known, entry.kind)
	}
	if kind == "iokit_user_client_class" {
		kind = "iokit_registry_entry_class"
	}
	if !slices.Contains(known, kind) {
		// Real filters share whole words, so only a kind of much the same length is a slip.
		known = slices.DeleteFunc(known, func(other string) bool { return max(len(other)-len(kind), len(kind)-len(other)) > 2 })
		if near := spelling.Nearest(kind, known); near != "" {
			return Subject{}, fmt.Errorf("unknown filter kind %q; did you mean %s?", kind, near)
		}
	}
	return Subject{NameKind: strings.ReplaceAll(kind, "_", "-"), Name: name}, nil
}

// ParseRelation reads how a process stands to the caller: "self", "child" or "outside".
func ParseRelation(value string) (Relation, error) {
	switch value {
	case "self":
		return Self | SameGroup | SameSandbox, nil
	case "child":
		return Child | SameGroup | SameSandbox, nil
	case "outside":
		return Outside, nil
	default:
		return 0, fmt.Errorf("unknown target %q; use self, child or outside", value)
	}
}

func parseSocket(kind, value string) (*Socket, error) {
	isRemote := strings.HasPrefix(kind, "remote_")
	name, address, err := parseEnd(value)
	switch {
	case err != nil:
		return nil, err
	case name != "" && !isRemote:
		return nil, fmt.Errorf("%q is not a numeric address and port; write it like 192.0.2.1:443, [::1]:8080 or localhost:8080", value)
	}
	socket := SocketAt(name, address)
	if strings.HasSuffix(kind, "_udp") {
		socket.Type = dgramType
	}
	if !isRemote {
		socket.Local, socket.Remote = address, netip.AddrPort{}
	}
	return socket, nil
}

// parseEnd reads an address or a name, with a port. A name is not looked up, so only localhost gets an address.
func parseEnd(value string) (name string, address netip.AddrPort, err error) {
	if address, err = netip.ParseAddrPort(value); err == nil {
		return "", address, nil
	}
	name, port, _ := strings.Cut(value, ":")
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return "", address, fmt.Errorf("%q is not a host and a port; write it like example.org:443, 192.0.2.1:443, [::1]:8080 or localhost:8080", value)
	}
	if name, err = hosts.Normalize(name); name == "localhost" {
		return "", netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(number)), nil
	}
	return name, netip.AddrPortFrom(netip.Addr{}, uint16(number)), err
}
