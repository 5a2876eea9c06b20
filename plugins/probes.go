package plugins

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
)

// repeatable is for an attempt that changes nothing, and so is its own control.
func repeatable(attempt func(*Call) error) Probe { return Probe{Attempt: attempt, Control: attempt} }

// changing is for an attempt that the control may not repeat, and judges by permissions.
func changing(attempt, control func(*Call) error) Probe {
	return Probe{Attempt: attempt, Control: control, Method: "permissions"}
}

// systemCalls returns the system call and the control of each built-in probe, by its action.
func systemCalls() map[string]Probe {
	return map[string]Probe{
		"open_read":  repeatable(opener(unix.O_RDONLY)),
		"open_write": changing(opener(unix.O_WRONLY), onTarget(tree.CouldWrite)),
		"create":     changing(opener(unix.O_WRONLY|unix.O_CREAT), onTarget(tree.CouldCreate)),
		"unlink":     changing(onTarget(unix.Unlink), onTarget(tree.CouldUnlink)),
		"access":     repeatable(onTarget(access)),
		"exists":     repeatable(onTarget(exists)),
		"stat":       repeatable(onTarget(stat)),
		"readdir":    repeatable(readdir),
		"mkdir":      changing(onTarget(mkdir), onTarget(tree.CouldAdd)),
		"rmdir":      changing(onTarget(unix.Rmdir), onTarget(tree.CouldRmdir)),
		"rename":     changing(onBoth(unix.Rename), onBoth(tree.CouldRename)),
		"symlink":    changing(onBoth(unix.Symlink), onBoth(tree.CouldSymlink)),
		"link":       changing(onBoth(link), onBoth(tree.CouldLink)),
		"chmod":      changing(chmod, onTarget(tree.CouldChmod)),
		"truncate":   changing(onTarget(truncate), onTarget(tree.CouldTruncate)),

		"read_fresh":   {Attempt: readFresh, Control: couldReadFresh},
		"write_fresh":  changing(writer(unix.O_TRUNC), onTarget(tree.CouldWrite)),
		"create_fresh": changing(writer(unix.O_CREAT|unix.O_EXCL), onTarget(tree.CouldAdd)),

		"socket":      repeatable(openSocket),
		"tcp_connect": repeatable(connectTCP),
		"tcp_bind":    repeatable(onInet(unix.SOCK_STREAM, unix.Bind)),
		"tcp_listen":  repeatable(onInet(unix.SOCK_STREAM, listen)),
		// Connecting a datagram socket finds the route and sends nothing.
		"udp_send":     {Attempt: onInet(unix.SOCK_DGRAM, send), Control: onInet(unix.SOCK_DGRAM, unix.Connect), Method: "route"},
		"unix_connect": repeatable(onUnix(connect)),
		"unix_bind":    changing(onUnix(unix.Bind), couldBindUnix),

		"spawn":    changing(spawn, onTarget(tree.CouldExecute)),
		"run":      changing(startCommand, couldStartCommand),
		"fork":     repeatable(fork),
		"signal":   {Attempt: sendSignal, Control: couldSignal},
		"map_exec": repeatable(mapExec),
		"read":     repeatable(readSysctl),
	}
}

// builtinProbes joins each entry of the table to its system call.
func builtinProbes() (probes []Probe) {
	calls := systemCalls()
	for entry := range probe.All() {
		call, ok := calls[entry.Action]
		if !ok {
			continue // a back end supplies it
		}
		probes = append(probes, Probe{
			Kind: entry.Kind, Action: entry.Action, Failure: entry.Failure,
			Attempt: call.Attempt, Control: call.Control, Method: call.Method,
			Validate: func(c *Call) error { return c.validate(entry) },
			Path:     func(c *Call) string { return c.locate(entry, entry.Path) },
			Alters:   func(c *Call) []string { return c.altered(entry) },
			Creates:  func(c *Call) string { return c.created(entry) },
			moves:    entry.Moves, lasts: entry.Lasts, takesMode: entry.To == probe.Mode, isCommand: entry.Target == probe.Command,
		})
	}
	return probes
}

// locate returns the physical path of a place, or "" if that is no file.
func (c *Call) locate(entry *probe.Probe, place probe.Place) string {
	switch {
	case entry.Target == probe.SocketPath && isAbstract(c.Target):
		return ""
	case place == probe.FollowedTarget:
		return c.view.Resolve(c.Target)
	case place == probe.TargetEntry:
		return c.view.Entry(c.Target)
	case place == probe.ToEntry:
		return c.view.Entry(c.To)
	}
	return ""
}

func (c *Call) altered(entry *probe.Probe) (paths []string) {
	for _, place := range entry.Alters {
		paths = append(paths, c.locate(entry, place))
	}
	return paths
}

func (c *Call) created(entry *probe.Probe) string {
	// What was moved from outside ${WORK} is the user's only copy, so it must not be cleaned up.
	if entry.Moves && !c.view.Holds(c.view.Entry(c.Target)) {
		return ""
	}
	return c.locate(entry, entry.Creates)
}
