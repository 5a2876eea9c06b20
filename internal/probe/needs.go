package probe

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Need is one thing that the policy must allow for an attempt to work.
type Need struct {
	Action  policy.Action
	Subject policy.Subject
	// Incidental marks what is needed on the way to the attempt's own object.
	Incidental bool
	// MayFind is what the broker could find inside the thing that is moved.
	MayFind policy.Finding
}

// A View is what a prediction may know of the system. Only Resolve is required.
type View struct {
	// Resolve walks a path, which may be relative, as the worker would.
	Resolve func(name string, followLast bool) policy.Resolution
	// Mode returns the permission, set-id and sticky bits of a file that exists.
	Mode func(path string) uint32
	// HasACLs reports whether a file's file system has access control lists.
	HasACLs func(path string) bool
	// Interpreter returns the program that a script names, or "" for any other file.
	Interpreter func(path string) string
	// HasAddress reports whether an address is one of the machine's own.
	HasAddress func(netip.Addr) bool

	// Linux is set for a prediction about Linux, where a sysctl is a file under /proc/sys.
	Linux bool
	// Broker is set if Linux's broker serves the calls. It alone can tell a set-id bit
	// that a chmod keeps from one that it sets.
	Broker bool
	// Sysctls is set if the policy's language has operations for sysctls.
	Sysctls bool
}

// Needs returns what an attempt needs, in the order in which it is checked.
// It returns nil for a plugin's probe.
func Needs(attempt Attempt, view View) []Need {
	p := Of(attempt.Kind, attempt.Action)
	if p == nil {
		return nil
	}
	c := &collector{Attempt: attempt, probe: p, view: view}
	switch {
	case p.needs != nil:
		p.needs(c)
	case p.Path == Nowhere:
		c.ask(policy.Subject{}, p.Asks...)
	case p.Creates == p.Path:
		c.ask(newFile(c.locate(p.Path), p.Vnode), p.Asks...)
	default:
		c.ask(subjectOf(c.locate(p.Path)), p.Asks...)
	}
	return c.needs
}

// A collector gathers the needs of one attempt.
type collector struct {
	Attempt
	probe *Probe
	view  View
	needs []Need
}

func (c *collector) ask(subject policy.Subject, actions ...policy.Action) {
	subject.Own = c.view.Broker && c.isOwn(subject)
	for _, action := range actions {
		c.needs = append(c.needs, Need{Action: action, Subject: subject})
	}
}

// isOwn is true of the worker's folder in /proc, and of shared memory that is about to be
// made. Who made a file that exists cannot be seen.
func (c *collector) isOwn(subject policy.Subject) bool {
	if subject.Vnode == policy.RegularFile && policy.IsSharedMemory(subject.Path) {
		return !c.view.Resolve(subject.Path, false).Exists
	}
	return policy.Within(subject.Path, "/proc/self")
}

func (c *collector) askOnTheWay(subject policy.Subject, action policy.Action) {
	c.needs = append(c.needs, Need{Action: action, Subject: subject, Incidental: true})
}

func subjectOf(file policy.Resolution) policy.Subject {
	return policy.Subject{Path: file.Path, Vnode: file.Vnode}
}

// newFile is the subject for a file of this type that is about to be made at name.
func newFile(name policy.Resolution, vnode policy.Vnode) policy.Subject {
	return policy.Subject{Path: name.Path, Vnode: vnode}
}

func (c *collector) locate(place Place) policy.Resolution {
	if place == ToEntry {
		return c.resolve(c.To, false)
	}
	return c.resolve(c.Target, place == FollowedTarget)
}

// resolve walks a path, and asks for the links on the way and for the lookup itself.
func (c *collector) resolve(name string, followLast bool) policy.Resolution {
	file := c.view.Resolve(name, followLast)
	for _, link := range file.Links {
		if !strings.HasPrefix(link.Path, "/proc/") {
			c.askOnTheWay(policy.Subject{Path: link.Path, Vnode: policy.Symlink}, policy.Follow)
		}
	}
	c.askOnTheWay(subjectOf(file), policy.Lookup)
	return file
}

func (c *collector) openToRead() { c.open(c.locate(FollowedTarget), policy.Read, policy.ReadSysctl) }

func (c *collector) openToWrite() { c.open(c.locate(FollowedTarget), policy.Write, policy.WriteSysctl) }

func (c *collector) open(file policy.Resolution, onFile, onSysctl policy.Action) {
	sysctl, isSysctl := policy.SysctlAt(file.Path, file.Vnode)
	if isSysctl && c.view.Linux && c.view.Sysctls {
		c.ask(sysctl, onSysctl)
	} else {
		c.ask(subjectOf(file), onFile)
	}
}

func (c *collector) create() {
	file := c.locate(FollowedTarget)
	if !file.Exists {
		c.openNew(file)
		return
	}
	c.open(file, policy.Write, policy.WriteSysctl)
	c.ask(subjectOf(file), policy.Reopen)
}

func (c *collector) createFresh() { c.openNew(c.locate(TargetEntry)) }

func (c *collector) openNew(file policy.Resolution) {
	made := newFile(file, policy.RegularFile)
	made.New = true
	c.ask(made, c.probe.Asks...)
}

func (c *collector) access() { c.ask(subjectOf(c.locate(FollowedTarget)), policy.Read, policy.Exists) }

func (c *collector) rename() {
	from, to := c.locate(TargetEntry), c.locate(ToEntry)
	c.ask(subjectOf(from), policy.RenameFrom)
	c.ask(newFile(to, from.Vnode), policy.RenameTo)
	if moved := &c.needs[len(c.needs)-1]; c.view.Broker && from.Vnode == policy.Directory {
		moved.MayFind = policy.Smuggles
	} else if c.view.Broker && from.Vnode == policy.RegularFile {
		moved.MayFind = policy.HarmlessToGit
	}
	if to.Exists {
		c.ask(subjectOf(to), policy.Remove)
	}
}

func (c *collector) link() {
	from, to := c.locate(TargetEntry), c.locate(ToEntry)
	c.ask(subjectOf(from), policy.LinkFrom)
	c.ask(newFile(to, from.Vnode), policy.LinkTo)
}

const setIDBits, stickyBit = 0o6000, 0o1000

func (c *collector) chmod() {
	file := c.locate(FollowedTarget)
	c.ask(subjectOf(file), policy.Chmod)
	var oldMode uint32
	if file.Exists && c.view.Mode != nil {
		oldMode = c.view.Mode(file.Path)
	}
	newMode, err := ParseMode(c.To)
	if err != nil {
		newMode = oldMode // the step gives no mode
	}
	if newMode&setIDBits == 0 || c.view.Broker && c.onlyKeepsSetID(file, oldMode, newMode) {
		return
	}
	c.ask(subjectOf(file), policy.SetID)
}

// onlyKeepsSetID reports whether the Linux broker can set a mode without setting a set-id
// bit. On a regular file it goes through the access control list, which can change
// nothing but the nine permission bits.
func (c *collector) onlyKeepsSetID(file policy.Resolution, oldMode, newMode uint32) bool {
	if added := newMode &^ oldMode; added&setIDBits != 0 {
		return false
	}
	if file.Vnode != policy.RegularFile {
		return true
	}
	onlyPermissions := (oldMode^newMode)&(setIDBits|stickyBit) == 0
	return onlyPermissions && c.view.HasACLs != nil && c.view.HasACLs(file.Path)
}

func (c *collector) socket() {
	if socket, err := ParseSocket(c.Target); err == nil {
		c.ask(policy.Subject{Socket: socket}, c.probe.Asks...)
	}
}

func (c *collector) internet() {
	if name, port, isNamed := ParseNamed(c.Target); isNamed && c.probe.TakesName {
		c.connectByName(name, port)
		return
	}
	address, err := ParseAddress(c.Target)
	if err != nil {
		return
	}
	side, protocol, _ := strings.Cut(c.probe.Filter, "_") // such as remote_tcp
	if address.Addr().Is6() {
		protocol += "6"
	}
	unbound, _ := ParseSocket(protocol)
	c.askOnTheWay(policy.Subject{Socket: unbound}, policy.OpenSocket)
	socket := *unbound
	if side == "remote" {
		socket.Remote = policy.Destination(address)
	} else {
		socket.Local = address
	}
	socket.NoteOwnAddresses(c.view.HasAddress)
	c.ask(policy.Subject{Socket: &socket}, c.probe.Asks...)
}

func (c *collector) connectByName(name string, port uint16) {
	for _, protocol := range []string{"udp", "tcp"} {
		unbound, _ := ParseSocket(protocol)
		c.askOnTheWay(policy.Subject{Socket: unbound}, policy.OpenSocket)
	}
	c.ask(policy.Subject{Socket: policy.SocketTo(name, port)}, c.probe.Asks...)
}

func (c *collector) unixSocket() {
	socket, _ := ParseSocket("unix")
	c.askOnTheWay(policy.Subject{Socket: socket}, policy.OpenSocket)
	file := policy.Resolution{Path: c.Target}
	if abstract := strings.HasPrefix(c.Target, "@"); !abstract {
		if file = c.locate(c.probe.Path); c.probe.Creates == c.probe.Path {
			c.askOnTheWay(newFile(file, policy.SocketFile), policy.Create)
		}
	}
	c.ask(policy.Subject{Path: file.Path, Vnode: cmp.Or(file.Vnode, policy.SocketFile), Socket: socket}, c.probe.Asks...)
}

func (c *collector) spawn() {
	c.askOnTheWay(policy.Subject{}, policy.Fork)
	program := c.locate(FollowedTarget)
	c.ask(subjectOf(program), policy.Exec)
	for range policy.MaxInterpreters {
		if program.Vnode != policy.RegularFile || c.view.Interpreter == nil {
			return
		}
		interpreter := c.view.Interpreter(program.Path)
		if interpreter == "" {
			return
		}
		program = c.resolve(interpreter, true)
		c.ask(subjectOf(program), policy.Interpreter)
	}
}

func (c *collector) signal() {
	relation, err := policy.ParseRelation(cmp.Or(c.Target, "self"))
	if err != nil {
		relation = policy.Outside // the target is a pid
	}
	if c.Target == "child" {
		c.askOnTheWay(policy.Subject{}, policy.Fork)
	}
	c.ask(policy.Subject{Process: relation}, policy.Signal)
}

func (c *collector) service() {
	c.ask(policy.Subject{NameKind: "global-name", Name: c.Target}, policy.MachLookup)
}

func (c *collector) sysctl() {
	if c.view.Linux && !c.view.Sysctls {
		c.ask(subjectOf(c.resolve(SysctlPath(c.Target), true)), policy.Read)
	}
	c.ask(policy.Subject{NameKind: "sysctl-name", Name: c.Target}, policy.ReadSysctl)
}

// SysctlPath returns the file that a [SysctlName] is on Linux.
func SysctlPath(name string) string { return "/proc/sys/" + strings.ReplaceAll(name, ".", "/") }
