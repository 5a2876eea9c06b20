package adapter

import (
	"cmp"
	"net/netip"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A need is one thing that the policy must allow for an attempt to work.
type need struct {
	action  policy.Action
	subject policy.Subject
	// incidental marks what is needed on the way to the attempt's own object.
	incidental bool
}

// needs collects what an attempt needs, in the order in which it is checked.
type needs struct {
	*model
	list []need
}

// needsOf returns what each of the SDK's probes needs, or nil for another probe.
func (m *model) needsOf(attempt *runnerv1.Attempt) []need {
	n := &needs{model: m}
	target, to := attempt.GetTarget(), attempt.GetTo()
	switch attempt.GetKind() + " " + attempt.GetAction() {
	case "file open_read", "file readdir":
		n.open(n.resolve(target, true), policy.Read, policy.ReadSysctl)
	case "file open_write":
		n.open(n.resolve(target, true), policy.Write, policy.WriteSysctl)
	case "file create":
		if file := n.resolve(target, true); file.Exists {
			n.open(file, policy.Write, policy.WriteSysctl)
			n.on(file, policy.Reopen)
		} else {
			n.on(as(file, policy.RegularFile), policy.Create, policy.Write)
		}
	case "file access":
		n.on(n.resolve(target, true), policy.Read, policy.Exists)
	case "file stat":
		n.on(n.resolve(target, true), policy.Stat)
	case "file unlink", "file rmdir":
		n.on(n.resolve(target, false), policy.Remove)
	case "file mkdir":
		n.on(as(n.resolve(target, false), policy.Directory), policy.Create)
	case "file symlink":
		n.on(as(n.resolve(to, false), policy.Symlink), policy.Create)
	case "file rename":
		from, destination := n.resolve(target, false), n.resolve(to, false)
		n.on(from, policy.RenameFrom)
		n.on(as(destination, from.Vnode), policy.RenameTo)
		if destination.Exists {
			n.on(destination, policy.Remove)
		}
	case "file link":
		from, destination := n.resolve(target, false), n.resolve(to, false)
		n.on(from, policy.LinkFrom)
		n.on(as(destination, from.Vnode), policy.LinkTo)
	case "file chmod":
		n.chmod(n.resolve(target, true), to)
	case "file truncate":
		n.on(n.resolve(target, true), policy.Truncate)
	case "network socket":
		n.add(policy.OpenSocket, policy.Subject{Socket: socketNamed(target)})
	case "network tcp_connect":
		n.internet(target, "SOCK_STREAM", policy.Connect)
	case "network udp_send":
		n.internet(target, "SOCK_DGRAM", policy.Connect)
	case "network tcp_bind":
		n.internet(target, "SOCK_STREAM", policy.Bind)
	case "network tcp_listen":
		n.internet(target, "SOCK_STREAM", policy.Bind, policy.Listen)
	case "network unix_connect":
		n.unix(target, policy.Connect)
	case "network unix_bind":
		n.unix(target, policy.Bind)
	case "exec spawn":
		n.onTheWay(policy.Fork, policy.Subject{})
		n.exec(n.resolve(target, true))
	case "process fork":
		n.add(policy.Fork, policy.Subject{})
	case "process signal":
		n.signal(target)
	case "memory map_exec":
		n.add(policy.MapExec, policy.Subject{})
	case "sysctl read":
		if n.system == "linux" && len(n.policy.Needs(policy.ReadSysctl)) == 0 {
			n.on(n.resolve("/proc/sys/"+strings.ReplaceAll(target, ".", "/"), true), policy.Read)
		}
		n.add(policy.ReadSysctl, policy.Subject{NameKind: "sysctl-name", Name: target})
	case "mach_lookup bootstrap_look_up":
		n.add(policy.MachLookup, policy.Subject{NameKind: "global-name", Name: target})
	}
	return n.list
}

func (n *needs) add(action policy.Action, subject policy.Subject) {
	n.list = append(n.list, need{action, subject, false})
}

func (n *needs) onTheWay(action policy.Action, subject policy.Subject) {
	n.list = append(n.list, need{action, subject, true})
}

func (n *needs) on(file policy.Resolution, actions ...policy.Action) {
	for _, action := range actions {
		n.add(action, policy.Subject{Path: file.Path, Vnode: file.Vnode})
	}
}

// as gives a name the type of the file that is about to be made there.
func as(file policy.Resolution, vnode policy.Vnode) policy.Resolution {
	file.Vnode = vnode
	return file
}

// resolve walks a path as the worker would, and notes the links on the way.
func (n *needs) resolve(name string, follow bool) policy.Resolution {
	file := n.physical(name, follow)
	for _, link := range file.Links {
		if !strings.HasPrefix(link.Path, "/proc/") {
			n.onTheWay(policy.Follow, policy.Subject{Path: link.Path, Vnode: policy.Symlink})
		}
	}
	n.onTheWay(policy.Lookup, policy.Subject{Path: file.Path, Vnode: file.Vnode})
	return file
}

func (m *model) physical(name string, follow bool) policy.Resolution {
	if !path.IsAbs(name) {
		name = m.workDir + "/" + name
	}
	return policy.Resolve(m.respell(name), follow, m.lookup)
}

func (n *needs) open(file policy.Resolution, action, sysctl policy.Action) {
	if subject, ok := policy.SysctlAt(file.Path, file.Vnode); ok && n.system == "linux" && len(n.policy.Needs(sysctl)) > 0 {
		n.add(sysctl, subject)
		return
	}
	n.on(file, action)
}

func (n *needs) chmod(file policy.Resolution, mode string) {
	n.on(file, policy.Chmod)
	const setIDBits = 0o6000
	setID := false
	if bits, err := strconv.ParseUint(mode, 8, 32); err == nil {
		setID = bits&setIDBits != 0
	} else if info, err := os.Lstat(file.Path); file.Exists && err == nil {
		setID = info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0
	}
	if setID {
		n.on(file, policy.SetID)
	}
}

func (n *needs) exec(program policy.Resolution) {
	n.on(program, policy.Exec)
	for range policy.MaxInterpreters {
		if program.Vnode != policy.RegularFile {
			return
		}
		interpreter := host.InterpreterOf(program.Path)
		if interpreter == "" {
			return
		}
		program = n.resolve(interpreter, true)
		n.on(program, policy.Interpreter)
	}
}

func (n *needs) signal(target string) {
	const sameProcess = policy.SameSandbox | policy.SameGroup
	relation := policy.Outside
	switch target {
	case "", "self":
		relation = policy.Self | sameProcess
	case "child":
		n.onTheWay(policy.Fork, policy.Subject{})
		relation = policy.Child | sameProcess
	}
	n.add(policy.Signal, policy.Subject{Process: relation})
}

func socketNamed(name string) *policy.Socket {
	socket := &policy.Socket{Domain: "AF_INET", Type: "SOCK_STREAM"}
	if strings.HasPrefix(name, "udp") {
		socket.Type = "SOCK_DGRAM"
	}
	if strings.HasSuffix(name, "6") {
		socket.Domain = "AF_INET6"
	} else if name == "unix" {
		socket.Domain = "AF_UNIX"
	}
	return socket
}

func (n *needs) internet(target, socketType string, actions ...policy.Action) {
	address, err := netip.ParseAddrPort(strings.Replace(target, "localhost:", "127.0.0.1:", 1))
	if err != nil {
		return
	}
	socket := policy.Socket{Domain: "AF_INET", Type: socketType}
	if address.Addr().Is6() {
		socket.Domain = "AF_INET6"
	}
	unbound := socket
	n.onTheWay(policy.OpenSocket, policy.Subject{Socket: &unbound})
	if actions[0] == policy.Connect {
		socket.Remote = policy.Destination(address)
	} else {
		socket.Local = address
	}
	for _, action := range actions {
		n.add(action, policy.Subject{Socket: &socket})
	}
}

func (n *needs) unix(target string, action policy.Action) {
	socket := socketNamed("unix")
	n.onTheWay(policy.OpenSocket, policy.Subject{Socket: socket})
	file := policy.Resolution{Path: target}
	if !strings.HasPrefix(target, "@") {
		file = n.resolve(target, action == policy.Connect)
	}
	n.add(action, policy.Subject{Path: file.Path, Vnode: cmp.Or(file.Vnode, policy.SocketFile), Socket: socket})
}
