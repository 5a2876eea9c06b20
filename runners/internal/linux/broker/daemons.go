//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// nameDaemons would look up any name for the program. When the C library cannot reach
// one, it sends a DNS message instead.
var nameDaemons = [...]struct {
	path string
	// sameAsDNS is set if the daemon knows no name that DNS does not, so that a run
	// that is being learned loses nothing by doing without it.
	sameAsDNS bool
	// hasOtherUses is set if the user should hear of the refusal.
	hasOtherUses bool
}{
	{path: "/var/run/nscd/socket", sameAsDNS: true},
	{path: "/run/systemd/resolve/io.systemd.Resolve", sameAsDNS: true},
	{path: "/run/systemd/resolve/io.systemd.Resolve.Monitor"},
	{path: "/run/avahi-daemon/socket"},
	{path: "/run/dbus/system_bus_socket", hasOtherUses: true}, // org.freedesktop.resolve1 and Avahi
}

const daemonReason = "a daemon there would look up names that the host list denies"

// refuseNameDaemon knows a socket by its inode, as it may have been given another name.
func (c *call) refuseNameDaemon(subject policy.Subject, file *unix.Stat_t) error {
	listed := c.underHostList()
	for _, daemon := range nameDaemons {
		var theirs unix.Stat_t
		if !listed && !daemon.sameAsDNS || unix.Stat(daemon.path, &theirs) != nil || idOf(&theirs) != idOf(file) {
			continue
		}
		if !daemon.hasOtherUses {
			return c.refuseQuietly(subject, unix.ECONNREFUSED, daemonReason)
		}
		if !c.allows(subject, policy.Connect) {
			return nil // the policy's own rule is the better thing to cite
		}
		return c.decline(Event{Action: policy.Connect, Operation: policy.Outbound, Subject: subject}, unix.EPERM, daemonReason)
	}
	return nil
}

// refuseNeighbourLookup keeps mDNS and LLMNR from this machine's daemons, which could pass
// them on. Their multicast addresses are for the host list to decide, like any other.
func (c *call) refuseNeighbourLookup(subject policy.Subject) error {
	const mdnsPort, llmnrPort = 5353, 5355
	remote := subject.Socket.Remote
	if port := remote.Port(); port != mdnsPort && port != llmnrPort || !hosts.IsLocal(remote.Addr()) || !c.underHostList() {
		return nil
	}
	return c.decline(Event{Action: policy.Connect, Operation: policy.Outbound, Subject: subject}, unix.EPERM, daemonReason)
}
